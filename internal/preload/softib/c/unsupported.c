/*
 * The verbs that the device lacks. Each is defined here, so that the real libibverbs never gets one of
 * our objects.
 */
#include "objects.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static int refuse(void)
{
	return errno = EOPNOTSUPP;
}

static void *refuse_object(void)
{
	refuse();
	return NULL;
}

SIB_EXPORT int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return refuse();
}

SIB_EXPORT int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return refuse();
}

SIB_EXPORT int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *start, size_t length,
			    int access)
{
	refuse();
	return IBV_REREG_MR_ERR_INPUT;
}

SIB_EXPORT struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
					    int fd, int access)
{
	return refuse_object();
}

SIB_EXPORT struct ibv_context *ibv_import_device(int fd)
{
	return refuse_object();
}

SIB_EXPORT struct ibv_pd *ibv_import_pd(struct ibv_context *context, uint32_t handle)
{
	return refuse_object();
}

SIB_EXPORT struct ibv_mr *ibv_import_mr(struct ibv_pd *pd, uint32_t handle)
{
	return refuse_object();
}

SIB_EXPORT struct ibv_dm *ibv_import_dm(struct ibv_context *context, uint32_t handle)
{
	return refuse_object();
}

SIB_EXPORT void ibv_unimport_pd(struct ibv_pd *pd)
{
	refuse();
}

SIB_EXPORT void ibv_unimport_mr(struct ibv_mr *mr)
{
	refuse();
}

SIB_EXPORT void ibv_unimport_dm(struct ibv_dm *dm)
{
	refuse();
}

SIB_EXPORT int ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *attr,
					   uint8_t mac[ETHERNET_LL_SIZE], uint16_t *vlan)
{
	return -refuse();
}

/* Only the last word of a write is sure to land last. */
SIB_EXPORT int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode opcode, uint32_t flags)
{
	return 0;
}

/* Nothing is pinned, so fork needs no preparation. */
SIB_EXPORT int ibv_fork_init(void)
{
	return 0;
}
