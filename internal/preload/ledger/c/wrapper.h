/* The steps that every wrapper of a verbs or rdmacm function is made of. */
#pragma once

#include "objects.h"

struct wrapped {
	enum call id;
	uintptr_t caller;
	/* Made from inside another wrapped call: the device's own business. */
	bool nested;
	/* Not zero if the call was refused, and must not reach the device. */
	int refusal;
	void *real;
	/* The objects that the call refers to. They are the parents of one that it makes. */
	struct use uses[MAX_USES];
	/* What it asks for, in bytes or entries. */
	uint64_t size;
	struct destruction destruction;
};

void wrapped_enter(struct wrapped *call);
static inline void wrapped_leave(struct wrapped *call)
{
	point_leave(&(struct point){call->id, call->nested ? 0 : call->caller});
	self.depth--;
}

/* Opens a wrapper. The further arguments are initializers for `uses`. */
#define WRAP(name, ...)                                                                                      \
	ON_EXIT(wrapped_leave)                                                                               \
	struct wrapped call = {.id = CALL_##name, .caller = CALLER, .uses = {__VA_ARGS__}};                  \
	wrapped_enter(&call)
#define REAL(name) ((__typeof__(&name))call.real)

/* Whether the call may go on: it uses nothing dead, and no fault is due. */
bool admit(struct wrapped *call);
/* The same for a call that destroys its first use. end_destroy or end_destroy_errno must follow. */
bool admit_destroy(struct wrapped *call);
/* For a destroy that cannot fail, so that no fault applies. */
bool begin_destroy(struct wrapped *call);
void refuse(struct wrapped *call, int error);

/* For the several calls that make a queue pair. */
bool admit_qp(struct wrapped *call, enum ibv_qp_type type, const struct ibv_qp_cap *cap);
#define QUEUES_OF(attr)                                                                                      \
	{KIND_CQ, (attr)->send_cq}, {KIND_CQ, (attr)->recv_cq},                                              \
	{                                                                                                    \
		KIND_SRQ, (attr)->srq                                                                        \
	}
#define PD_OF_EX(attr) ((attr)->comp_mask & IBV_QP_INIT_ATTR_PD ? (attr)->pd : NULL)

/* These end a call, and return what the wrapper should. `end_call` is for a function that returns an
 * error number, and `end_errno` for one that returns -1 and sets errno. A refused call has no status. */
int end_call(struct wrapped *call, int status);
int end_errno(struct wrapped *call, int status);
int end_destroy(struct wrapped *call, int status);
int end_destroy_errno(struct wrapped *call, int status);
void *end_create(struct wrapped *call, enum kind kind, void *handle);

/* Whether the device's own libraries made the call, for themselves. */
bool is_internal(const struct wrapped *call);
void report_trouble(const struct wrapped *call, struct incident incident);

/* contexts.c */

struct device_ops {
	struct ibv_context *context;
	bool closing;
	struct ibv_context_ops basic;
	int (*query_port)(struct ibv_context *, uint8_t, struct ibv_port_attr *, size_t);
	struct ibv_cq_ex *(*create_cq_ex)(struct ibv_context *, struct ibv_cq_init_attr_ex *);
	struct ibv_qp *(*create_qp_ex)(struct ibv_context *, struct ibv_qp_init_attr_ex *);
	struct ibv_srq *(*create_srq_ex)(struct ibv_context *, struct ibv_srq_init_attr_ex *);
};

/* Notes that a context is in use, and puts the ledger in front of its operations. */
void context_watch(const struct wrapped *call, struct ibv_context *context);
void context_closing(const struct ibv_context *context);
void context_closed(const struct ibv_context *context);
/* The device's own operations. If the context is closed, it refuses the call and returns NULL. */
const struct device_ops *device_ops(struct wrapped *call, const struct ibv_context *context);

/* The hooks, in datapath.c, device.c and queues.c. */

void hook_data_path(struct ibv_context_ops *ops);
bool is_hooked(const struct ibv_context_ops *ops);
int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t size);
struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr);
struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr);
