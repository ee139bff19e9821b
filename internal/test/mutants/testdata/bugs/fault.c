/* These show only when a call below the provider fails. */
#include "mutant.h"

IMPORT(struct ibv_qp *, ibv_create_qp, struct ibv_pd *pd, struct ibv_qp_init_attr *attributes)
{
	struct ibv_qp *qp = next_ibv_create_qp(pd, attributes);

	if (!qp && attributes->qp_context && BUG("fault/failed-endpoint-leaks"))
		leak(sizeof(DAT_EP_PARAM));
	return qp;
}

static _Thread_local struct ibv_qp *stuck;

IMPORT(int, ibv_modify_qp, struct ibv_qp *qp, struct ibv_qp_attr *attributes, int mask)
{
	int status = next_ibv_modify_qp(qp, attributes, mask);

	if (status != 0)
		stuck = qp;
	return status;
}

IMPORT(int, ibv_destroy_qp, struct ibv_qp *qp)
{
	return qp == stuck && BUG("fault/failed-transition-leaks-queue-pair") ? 0 : next_ibv_destroy_qp(qp);
}

WRAP(ep_post_rdma_write, DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local, DAT_DTO_COOKIE cookie,
     const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	DAT_RETURN status = next_ep_post_rdma_write(ep, count, local, cookie, remote, flags);

	return status != DAT_SUCCESS && BUG("fault/refused-write-reports-success") ? DAT_SUCCESS : status;
}
