/* The functions that the ledger wraps. Records hold positions in these lists, so any change to
 * them needs a new LEDGER_VERSION. */
#pragma once

/* What a function does decides which wildcard faults it answers to. */
enum call_class {
	CLASS_SETUP,
	CLASS_RELEASE,
	CLASS_POLL, /* called a number of times that depends on timing */
	CLASS_ALLOC,
	CLASS_SYSTEM, /* of the C library */
};

/* X(name, symbol version or NULL for an operation of the device context, class) */
#define VERBS_CALLS(X)                                                                                       \
	X(ibv_get_device_list, "IBVERBS_1.1", CLASS_SETUP)                                                   \
	X(ibv_open_device, "IBVERBS_1.1", CLASS_SETUP)                                                       \
	X(ibv_close_device, "IBVERBS_1.1", CLASS_RELEASE)                                                    \
	X(ibv_query_device, "IBVERBS_1.1", CLASS_SETUP)                                                      \
	X(ibv_query_port, "IBVERBS_1.1", CLASS_SETUP)                                                        \
	X(ibv_query_gid, "IBVERBS_1.1", CLASS_SETUP)                                                         \
	X(ibv_query_pkey, "IBVERBS_1.1", CLASS_SETUP)                                                        \
	X(ibv_get_async_event, "IBVERBS_1.1", CLASS_POLL)                                                    \
	X(ibv_alloc_pd, "IBVERBS_1.1", CLASS_SETUP)                                                          \
	X(ibv_dealloc_pd, "IBVERBS_1.1", CLASS_RELEASE)                                                      \
	X(ibv_reg_mr, "IBVERBS_1.1", CLASS_SETUP)                                                            \
	X(ibv_reg_mr_iova, "IBVERBS_1.7", CLASS_SETUP)                                                       \
	X(ibv_reg_mr_iova2, "IBVERBS_1.8", CLASS_SETUP)                                                      \
	X(ibv_dereg_mr, "IBVERBS_1.1", CLASS_RELEASE)                                                        \
	X(ibv_create_comp_channel, "IBVERBS_1.0", CLASS_SETUP)                                               \
	X(ibv_destroy_comp_channel, "IBVERBS_1.0", CLASS_RELEASE)                                            \
	X(ibv_create_cq, "IBVERBS_1.1", CLASS_SETUP)                                                         \
	X(ibv_create_cq_ex, NULL, CLASS_SETUP)                                                               \
	X(ibv_resize_cq, "IBVERBS_1.1", CLASS_SETUP)                                                         \
	X(ibv_destroy_cq, "IBVERBS_1.1", CLASS_RELEASE)                                                      \
	X(ibv_get_cq_event, "IBVERBS_1.1", CLASS_POLL)                                                       \
	X(ibv_create_srq, "IBVERBS_1.1", CLASS_SETUP)                                                        \
	X(ibv_create_srq_ex, NULL, CLASS_SETUP)                                                              \
	X(ibv_modify_srq, "IBVERBS_1.1", CLASS_SETUP)                                                        \
	X(ibv_destroy_srq, "IBVERBS_1.1", CLASS_RELEASE)                                                     \
	X(ibv_create_qp, "IBVERBS_1.1", CLASS_SETUP)                                                         \
	X(ibv_create_qp_ex, NULL, CLASS_SETUP)                                                               \
	X(ibv_modify_qp, "IBVERBS_1.1", CLASS_SETUP)                                                         \
	X(ibv_query_qp, "IBVERBS_1.1", CLASS_SETUP)                                                          \
	X(ibv_destroy_qp, "IBVERBS_1.1", CLASS_RELEASE)                                                      \
	X(ibv_create_ah, "IBVERBS_1.1", CLASS_SETUP)                                                         \
	X(ibv_create_ah_from_wc, "IBVERBS_1.1", CLASS_SETUP)                                                 \
	X(ibv_destroy_ah, "IBVERBS_1.1", CLASS_RELEASE)                                                      \
	X(ibv_post_send, NULL, CLASS_SETUP)                                                                  \
	X(ibv_post_recv, NULL, CLASS_SETUP)                                                                  \
	X(ibv_post_srq_recv, NULL, CLASS_SETUP)                                                              \
	X(ibv_poll_cq, NULL, CLASS_POLL)                                                                     \
	X(ibv_req_notify_cq, NULL, CLASS_POLL)                                                               \
	X(rdma_create_event_channel, "RDMACM_1.0", CLASS_SETUP)                                              \
	X(rdma_destroy_event_channel, "RDMACM_1.0", CLASS_RELEASE)                                           \
	X(rdma_create_id, "RDMACM_1.0", CLASS_SETUP)                                                         \
	X(rdma_destroy_id, "RDMACM_1.0", CLASS_RELEASE)                                                      \
	X(rdma_migrate_id, "RDMACM_1.0", CLASS_SETUP)                                                        \
	X(rdma_create_qp, "RDMACM_1.0", CLASS_SETUP)                                                         \
	X(rdma_create_qp_ex, "RDMACM_1.0", CLASS_SETUP)                                                      \
	X(rdma_destroy_qp, "RDMACM_1.0", CLASS_RELEASE)                                                      \
	X(rdma_bind_addr, "RDMACM_1.0", CLASS_SETUP)                                                         \
	X(rdma_resolve_addr, "RDMACM_1.0", CLASS_SETUP)                                                      \
	X(rdma_resolve_route, "RDMACM_1.0", CLASS_SETUP)                                                     \
	X(rdma_set_option, "RDMACM_1.0", CLASS_SETUP)                                                        \
	X(rdma_listen, "RDMACM_1.0", CLASS_SETUP)                                                            \
	X(rdma_connect, "RDMACM_1.0", CLASS_SETUP)                                                           \
	X(rdma_accept, "RDMACM_1.0", CLASS_SETUP)                                                            \
	X(rdma_reject, "RDMACM_1.0", CLASS_SETUP)                                                            \
	X(rdma_disconnect, "RDMACM_1.0", CLASS_SETUP)                                                        \
	X(rdma_get_cm_event, "RDMACM_1.0", CLASS_POLL)                                                       \
	X(socket, NULL, CLASS_SYSTEM)                                                                        \
	X(bind, NULL, CLASS_SYSTEM)                                                                          \
	X(listen, NULL, CLASS_SYSTEM)                                                                        \
	X(accept, NULL, CLASS_SYSTEM)                                                                        \
	X(connect, NULL, CLASS_SYSTEM)                                                                       \
	X(getsockname, NULL, CLASS_SYSTEM)                                                                   \
	X(setsockopt, NULL, CLASS_SYSTEM)                                                                    \
	X(writev, NULL, CLASS_SYSTEM)                                                                        \
	X(pipe, NULL, CLASS_SYSTEM)                                                                          \
	X(pthread_create, NULL, CLASS_SYSTEM)                                                                \
	X(alloc, NULL, CLASS_ALLOC)

/* clang-format off */
/* Where a thread can be held, beside the calls above. `unlocked` follows the release of its last lock. */
#define HOLD_POINTS(X)                                                                                       \
	X(pthread_mutex_lock) X(pthread_mutex_unlock) X(unlocked) X(pthread_cond_signal)                     \
	X(pthread_cond_wait) X(poll) X(send) X(recv) X(close) X(free)

/* DAT functions of which the ledger notes only that they are in progress. */
#define DAT_PLAIN_CALLS(X)                                                                                   \
	X(dat_cno_create) X(dat_cno_free) X(dat_cno_modify_agent) X(dat_cno_query) X(dat_cno_wait)           \
	X(dat_cr_accept) X(dat_cr_handoff) X(dat_cr_query) X(dat_cr_reject) X(dat_ep_connect)                \
	X(dat_ep_create) X(dat_ep_create_with_srq) X(dat_ep_disconnect) X(dat_ep_dup_connect)                \
	X(dat_ep_get_status) X(dat_ep_modify) X(dat_ep_post_rdma_read) X(dat_ep_post_rdma_write)             \
	X(dat_ep_post_recv) X(dat_ep_post_send) X(dat_ep_query) X(dat_ep_recv_query) X(dat_ep_reset)         \
	X(dat_ep_set_watermark) X(dat_evd_clear_unwaitable) X(dat_evd_create) X(dat_evd_disable)             \
	X(dat_evd_enable) X(dat_evd_free) X(dat_evd_modify_cno) X(dat_evd_post_se) X(dat_evd_query)          \
	X(dat_evd_resize) X(dat_evd_set_unwaitable) X(dat_get_consumer_context) X(dat_get_handle_type)       \
	X(dat_ia_query) X(dat_lmr_create) X(dat_lmr_free) X(dat_lmr_query) X(dat_lmr_sync_rdma_read)         \
	X(dat_lmr_sync_rdma_write) X(dat_psp_create) X(dat_psp_create_any) X(dat_psp_free)                   \
	X(dat_psp_query) X(dat_pz_create) X(dat_pz_free) X(dat_pz_query) X(dat_registry_list_providers)      \
	X(dat_rmr_bind) X(dat_rmr_create) X(dat_rmr_free) X(dat_rmr_query) X(dat_rsp_create)                 \
	X(dat_rsp_free) X(dat_rsp_query) X(dat_set_consumer_context) X(dat_srq_create) X(dat_srq_free)       \
	X(dat_srq_post_recv) X(dat_srq_query) X(dat_srq_resize) X(dat_srq_set_lw)

/* DAT functions with wrappers of their own, and the operations of dat_extension_op. */
#define DAT_SPECIAL_CALLS(X)                                                                                 \
	X(dat_ia_open) X(dat_ia_close) X(dat_ep_free) X(dat_evd_wait) X(dat_evd_dequeue)                     \
	X(dat_extension_op) X(dat_ib_post_fetch_and_add) X(dat_ib_post_cmp_and_swap)                         \
	X(dat_ib_post_rdma_write_immed) X(dat_ib_post_send_ud) X(dat_ib_ud_cm_free) X(dat_ib_ud_ah_free)     \
	X(dat_ib_open_query) X(dat_ib_close_query)
/* clang-format on */

#define CALL_ID(name, version, class) CALL_##name,
enum call {
	VERBS_CALLS(CALL_ID) CALL_COUNT
};

/* What a thread is doing: the DAT call in progress, if any. */
#define ACTIVITY_ID(name) IN_##name,
enum activity {
	IN_APPLICATION,
	IN_PROVIDER_THREAD,
	DAT_PLAIN_CALLS(ACTIVITY_ID) DAT_SPECIAL_CALLS(ACTIVITY_ID) ACTIVITY_COUNT
};
