/* The library calls, which are looked up at run time. Go calls each as go_NAME. */
#ifndef VERBS_GO_API_H
#define VERBS_GO_API_H

#include <errno.h>
#include <stdlib.h>

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

/* These are macros over calls that would have to be linked. */
#undef ibv_query_port
#undef ibv_reg_mr

/* clang-format off */
#define IBVERBS_CALLS(X) \
	X(struct ibv_device **, ibv_get_device_list, (int *count), (count)) \
	X(void, ibv_free_device_list, (struct ibv_device **list), (list)) \
	X(struct ibv_context *, ibv_open_device, (struct ibv_device *device), (device)) \
	X(int, ibv_close_device, (struct ibv_context *c), (c)) \
	X(int, ibv_query_device, (struct ibv_context *c, struct ibv_device_attr *attr), (c, attr)) \
	X(int, ibv_query_port, (struct ibv_context *c, uint8_t port, struct ibv_port_attr *attr), (c, port, attr)) \
	X(int, ibv_query_gid, (struct ibv_context *c, uint8_t port, int i, union ibv_gid *gid), (c, port, i, gid)) \
	X(struct ibv_pd *, ibv_alloc_pd, (struct ibv_context *c), (c)) \
	X(int, ibv_dealloc_pd, (struct ibv_pd *pd), (pd)) \
	X(struct ibv_mr *, ibv_reg_mr, (struct ibv_pd *pd, void *at, size_t size, int may), (pd, at, size, may)) \
	X(int, ibv_dereg_mr, (struct ibv_mr *mr), (mr)) \
	X(struct ibv_comp_channel *, ibv_create_comp_channel, (struct ibv_context *c), (c)) \
	X(int, ibv_destroy_comp_channel, (struct ibv_comp_channel *channel), (channel)) \
	X(struct ibv_cq *, ibv_create_cq, \
	  (struct ibv_context *c, int size, void *own, struct ibv_comp_channel *channel, int vector), \
	  (c, size, own, channel, vector)) \
	X(int, ibv_destroy_cq, (struct ibv_cq *cq), (cq)) \
	X(int, ibv_get_cq_event, (struct ibv_comp_channel *from, struct ibv_cq **cq, void **own), (from, cq, own)) \
	X(void, ibv_ack_cq_events, (struct ibv_cq *cq, unsigned count), (cq, count)) \
	X(struct ibv_srq *, ibv_create_srq, (struct ibv_pd *pd, struct ibv_srq_init_attr *attr), (pd, attr)) \
	X(int, ibv_destroy_srq, (struct ibv_srq *srq), (srq)) \
	X(struct ibv_qp *, ibv_create_qp, (struct ibv_pd *pd, struct ibv_qp_init_attr *attr), (pd, attr)) \
	X(int, ibv_modify_qp, (struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask), (qp, attr, mask)) \
	X(int, ibv_destroy_qp, (struct ibv_qp *qp), (qp)) \
	X(struct ibv_ah *, ibv_create_ah, (struct ibv_pd *pd, struct ibv_ah_attr *attr), (pd, attr)) \
	X(int, ibv_destroy_ah, (struct ibv_ah *ah), (ah)) \
	X(const char *, ibv_wc_status_str, (enum ibv_wc_status status), (status))

#define RDMACM_CALLS(X) \
	X(struct ibv_context **, rdma_get_devices, (int *count), (count)) \
	X(void, rdma_free_devices, (struct ibv_context **list), (list)) \
	X(struct rdma_event_channel *, rdma_create_event_channel, (void), ()) \
	X(void, rdma_destroy_event_channel, (struct rdma_event_channel *channel), (channel)) \
	X(int, rdma_create_id, \
	  (struct rdma_event_channel *channel, struct rdma_cm_id **id, void *own, enum rdma_port_space space), \
	  (channel, id, own, space)) \
	X(int, rdma_destroy_id, (struct rdma_cm_id *id), (id)) \
	X(int, rdma_set_option, (struct rdma_cm_id *id, int level, int name, void *value, size_t size), \
	  (id, level, name, value, size)) \
	X(int, rdma_bind_addr, (struct rdma_cm_id *id, struct sockaddr *address), (id, address)) \
	X(uint16_t, rdma_get_src_port, (struct rdma_cm_id *id), (id)) \
	X(int, rdma_listen, (struct rdma_cm_id *id, int backlog), (id, backlog)) \
	X(int, rdma_resolve_addr, (struct rdma_cm_id *id, struct sockaddr *from, struct sockaddr *to, int ms), \
	  (id, from, to, ms)) \
	X(int, rdma_resolve_route, (struct rdma_cm_id *id, int ms), (id, ms)) \
	X(int, rdma_create_qp, (struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *attr), \
	  (id, pd, attr)) \
	X(void, rdma_destroy_qp, (struct rdma_cm_id *id), (id)) \
	X(int, rdma_connect, (struct rdma_cm_id *id, struct rdma_conn_param *param), (id, param)) \
	X(int, rdma_accept, (struct rdma_cm_id *id, struct rdma_conn_param *param), (id, param)) \
	X(int, rdma_get_cm_event, (struct rdma_event_channel *from, struct rdma_cm_event **event), (from, event)) \
	X(int, rdma_ack_cm_event, (struct rdma_cm_event *event), (event)) \
	X(const char *, rdma_event_str, (enum rdma_cm_event_type event), (event))

#define ALL_CALLS(X) IBVERBS_CALLS(X) RDMACM_CALLS(X)

#define AS_POINTER(result, name, parameters, arguments) result (*name) parameters;
#define AS_FUNCTION(result, name, parameters, arguments) \
	static inline result go_##name parameters { return verbs_go_calls.name arguments; }

extern struct verbs_calls { ALL_CALLS(AS_POINTER) } verbs_go_calls;
ALL_CALLS(AS_FUNCTION)
/* clang-format on */

/* Each returns NULL, or why the library cannot be used, in a string that the caller frees. */
char *verbs_go_load_ibverbs(void);
char *verbs_go_load_rdmacm(void);

/* The file that answers the verbs calls. */
const char *verbs_go_library(void);

/* ibv_create_qp_ex and ibv_create_srq_ex, without their fall-backs, which would have to be linked. */
struct ibv_qp *verbs_go_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
struct ibv_srq *verbs_go_create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr);

#endif
