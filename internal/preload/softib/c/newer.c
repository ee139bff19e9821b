/*
 * Calls that the device lacks, and that only later releases of rdma-core declare (up to 65). The library
 * may be built on any, so each takes its name as a label, which no header can contradict. None reads an
 * argument.
 */
#include <errno.h>
#include <stddef.h>

#include "headers.h"
#include "softib.h"

#define REFUSE(type, name, result)                                                                           \
	SIB_EXPORT type refused_##name(void) __asm__(#name);                                                 \
	type refused_##name(void)                                                                            \
	{                                                                                                    \
		errno = EOPNOTSUPP;                                                                          \
		return result;                                                                               \
	}

#if !HAS_WR_CALLS
REFUSE(void *, efadv_create_driver_qp, NULL)
REFUSE(void *, efadv_create_qp_ex, NULL)
REFUSE(void *, ibv_qp_to_qp_ex, NULL)
REFUSE(int, efadv_query_ah, EOPNOTSUPP)
REFUSE(int, efadv_query_device, EOPNOTSUPP)
#endif

REFUSE(void *, efadv_cq_from_ibv_cq_ex, NULL)
REFUSE(void *, efadv_create_comp_cntr, NULL)
REFUSE(void *, efadv_create_cq, NULL)
REFUSE(void *, efadv_qp_from_ibv_qp_ex, NULL)
REFUSE(void *, ibv_alloc_buf, NULL)
REFUSE(void *, ibv_alloc_dmah, NULL)
REFUSE(void *, ibv_create_comp_cntr, NULL)
REFUSE(void *, ibv_reg_buf_mr, NULL)
REFUSE(void *, ibv_reg_mr_ex, NULL)

REFUSE(int, _ibv_query_comp_cntr_caps, EOPNOTSUPP)
REFUSE(int, efadv_query_cq, EOPNOTSUPP)
REFUSE(int, efadv_query_mr, EOPNOTSUPP)
REFUSE(int, efadv_query_qp_wqs, EOPNOTSUPP)
REFUSE(int, ibv_dealloc_dmah, EOPNOTSUPP)
REFUSE(int, ibv_destroy_comp_cntr, EOPNOTSUPP)
REFUSE(int, ibv_inc_comp_cntr, EOPNOTSUPP)
REFUSE(int, ibv_inc_err_comp_cntr, EOPNOTSUPP)
REFUSE(int, ibv_qp_attach_comp_cntr, EOPNOTSUPP)
REFUSE(int, ibv_query_ece, EOPNOTSUPP)
REFUSE(int, ibv_query_port_speed, EOPNOTSUPP)
REFUSE(int, ibv_read_comp_cntr, EOPNOTSUPP)
REFUSE(int, ibv_read_err_comp_cntr, EOPNOTSUPP)
REFUSE(int, ibv_set_comp_cntr, EOPNOTSUPP)
REFUSE(int, ibv_set_ece, EOPNOTSUPP)
REFUSE(int, ibv_set_err_comp_cntr, EOPNOTSUPP)

REFUSE(int, efadv_get_max_rq_depth, -EOPNOTSUPP)
REFUSE(int, efadv_get_max_sq_depth, -EOPNOTSUPP)

REFUSE(int, ibv_dm_export_dmabuf_fd, -1)
REFUSE(int, ibv_export_buf_dmabuf_fd, -1)
REFUSE(int, rdma_query_addrinfo, -1)
REFUSE(int, rdma_resolve_addrinfo, -1)
REFUSE(int, rdma_write_cm_event, -1)

REFUSE(void, ibv_free_buf, )

/* IBV_FORK_UNNEEDED, since nothing is pinned. */
SIB_EXPORT int fork_status(void) __asm__("ibv_is_fork_initialized");
int fork_status(void)
{
	return 2;
}
