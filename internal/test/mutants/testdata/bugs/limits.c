#include "mutant.h"

WRAP(ia_query, IA_QUERY_PARAMETERS)
{
	DAT_RETURN status = next_ia_query(IA_QUERY_ARGUMENTS);

	if (status != DAT_SUCCESS || !ia_mask)
		return status;
	if (BUG("limits/one-segment-too-many"))
		adapter->max_iov_segments_per_dto++;
	if (BUG_IN(scm, "limits/one-read-too-many"))
		adapter->max_rdma_read_per_ep_out++;
	if (BUG("limits/one-write-segment-too-many"))
		adapter->max_iov_segments_per_rdma_write++;
	return status;
}

IMPORT(struct ibv_qp *, ibv_create_qp, struct ibv_pd *pd, struct ibv_qp_init_attr *attributes)
{
	if (attributes->qp_type == IBV_QPT_RC && attributes->cap.max_recv_wr > 1 &&
	    BUG("limits/receive-queue-one-short"))
		attributes->cap.max_recv_wr--;
	return next_ibv_create_qp(pd, attributes);
}
