/* The functions of libdat2, found at run time. */
#ifndef DAPL_API_H
#define DAPL_API_H

#include <netinet/in.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <dat2/udat.h>
#include <dat2/dat_ib_extensions.h>

/* clang-format off */
#define DAT_FUNCTIONS(X) \
	X(cno_create) X(cno_free) X(cno_modify_agent) X(cno_query) \
	X(cno_wait) X(cr_accept) X(cr_handoff) X(cr_query) \
	X(cr_reject) X(ep_connect) X(ep_create) X(ep_create_with_srq) \
	X(ep_disconnect) X(ep_dup_connect) X(ep_free) X(ep_get_status) \
	X(ep_modify) X(ep_post_rdma_read) X(ep_post_rdma_write) X(ep_post_recv) \
	X(ep_post_send) X(ep_query) X(ep_recv_query) X(ep_reset) \
	X(ep_set_watermark) X(evd_clear_unwaitable) X(evd_create) X(evd_dequeue) \
	X(evd_disable) X(evd_enable) X(evd_free) X(evd_modify_cno) \
	X(evd_post_se) X(evd_query) X(evd_resize) X(evd_set_unwaitable) \
	X(evd_wait) X(extension_op) X(get_consumer_context) X(get_handle_type) \
	X(ia_close) X(ia_openv) X(ia_query) X(lmr_create) \
	X(lmr_free) X(lmr_query) X(lmr_sync_rdma_read) X(lmr_sync_rdma_write) \
	X(psp_create) X(psp_create_any) X(psp_free) X(psp_query) \
	X(pz_create) X(pz_free) X(pz_query) X(registry_list_providers) \
	X(rmr_bind) X(rmr_create) X(rmr_free) X(rmr_query) \
	X(rsp_create) X(rsp_free) X(rsp_query) X(set_consumer_context) \
	X(srq_create) X(srq_free) X(srq_post_recv) X(srq_query) \
	X(srq_resize) X(srq_set_lw) X(strerror)
/* clang-format on */

/* DAT.ep_create is dat_ep_create, and so on. */
extern struct dat_functions {
#define MEMBER(name) __typeof__(dat_##name) *name;
	DAT_FUNCTIONS(MEMBER)
#undef MEMBER
} dapl_go_functions;
#define DAT dapl_go_functions

/* Opens the library and fills DAT. Returns NULL or an error message. Call it once. */
const char *dapl_go_load(const char *library);

/* Each is NULL for a value that has no name. */
const char *dapl_go_error_subtype_name(uint32_t value);
const char *dapl_go_error_type_name(uint32_t value);
const char *dapl_go_event_number_name(uint32_t value);
const char *dapl_go_extension_type_name(uint32_t value);
const char *dapl_go_extension_status_name(uint32_t value);
const char *dapl_go_ep_state_name(uint32_t value);
const char *dapl_go_srq_state_name(uint32_t value);
const char *dapl_go_handle_type_name(uint32_t value);
const char *dapl_go_status_name(uint32_t value);
const char *dapl_go_operation_name(uint32_t value);

/*
 * An adapter's handle is a small integer typed as a pointer, which the Go runtime rejects when it
 * finds one on a stack. So handles and cookies cross the boundary as integers.
 */
typedef uintptr_t handle;
#define H(h) ((DAT_HANDLE)(h))
#define HP(p) ((DAT_HANDLE *)(p))
#define COOKIE(value) ((DAT_CONTEXT){.as_64 = (value)})

#endif
