/* These show only when a call below the provider fails. */
#include "mutant.h"

IMPORT(struct ibv_qp *, ibv_create_qp, struct ibv_pd *pd, struct ibv_qp_init_attr *attributes)
{
	struct ibv_qp *qp = next_ibv_create_qp(pd, attributes);

	if (!qp && attributes->qp_context && BUG("fault/failed-endpoint-leaks"))
		leak(sizeof(DAT_EP_PARAM));
	return qp;
}

static _Thread_local struct ibv_comp_channel *orphan;

IMPORT(struct ibv_cq *, ibv_create_cq, struct ibv_context *context, int length, void *owner,
       struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq *cq = next_ibv_create_cq(context, length, owner, channel, vector);

	orphan = cq ? NULL : channel;
	return cq;
}

IMPORT(int, ibv_destroy_comp_channel, struct ibv_comp_channel *channel)
{
	if (channel == orphan && BUG("fault/failed-dispatcher-leaks-its-channel"))
		return 0;
	return next_ibv_destroy_comp_channel(channel);
}

WRAP(ep_post_rdma_write, DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local, DAT_DTO_COOKIE cookie,
     const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	DAT_RETURN status = next_ep_post_rdma_write(ep, count, local, cookie, remote, flags);

	return status != DAT_SUCCESS && BUG("fault/refused-write-reports-success") ? DAT_SUCCESS : status;
}
