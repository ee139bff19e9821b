/* Wrappers: the RDMA connection manager. */
#include "wrapper.h"

#include <rdma/rdma_cma.h>
#include <string.h>

EXPORT struct rdma_event_channel *rdma_create_event_channel(void)
{
	WRAP(rdma_create_event_channel);
	return end_create(&call, KIND_CM_CHANNEL, admit(&call) ? REAL(rdma_create_event_channel)() : NULL);
}

EXPORT void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
	WRAP(rdma_destroy_event_channel, {KIND_CM_CHANNEL, channel});
	if (begin_destroy(&call))
		REAL(rdma_destroy_event_channel)(channel);
	end_destroy(&call, 0);
}

EXPORT int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **id, void *context,
			  enum rdma_port_space space)
{
	WRAP(rdma_create_id, {KIND_CM_CHANNEL, channel});
	int status = end_errno(&call, admit(&call) ? REAL(rdma_create_id)(channel, id, context, space) : 0);

	if (status == 0)
		end_create(&call, KIND_CM_ID, *id);
	return status;
}

EXPORT int rdma_destroy_id(struct rdma_cm_id *id)
{
	WRAP(rdma_destroy_id, {KIND_CM_ID, id});
	if (!admit_destroy(&call))
		return end_destroy_errno(&call, 0);
	/* A queue pair can be moved to another id behind the library's back, so the id is asked. */
	if (call.destruction.serial && object_is_live((struct use){KIND_QP, id->qp}))
		call.destruction.in_use = true;
	return end_destroy_errno(&call, REAL(rdma_destroy_id)(id));
}

EXPORT int rdma_migrate_id(struct rdma_cm_id *id, struct rdma_event_channel *channel)
{
	WRAP(rdma_migrate_id, {KIND_CM_ID, id}, {KIND_CM_CHANNEL, channel});
	int status = end_errno(&call, admit(&call) ? REAL(rdma_migrate_id)(id, channel) : 0);

	if (status == 0)
		object_reparent(call.uses[0], channel);
	return status;
}

/* The id is the last use, and is dropped from the queue pair's parents: see rdma_destroy_id. */
static int end_qp_creation(struct wrapped *call, struct rdma_cm_id *id, int status)
{
	status = end_errno(call, status);
	if (status == 0) {
		call->uses[MAX_USES - 1].handle = NULL;
		context_watch(call, id->verbs);
		end_create(call, KIND_QP, id->qp);
	}
	return status;
}

EXPORT int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	WRAP(rdma_create_qp, {KIND_PD, pd}, QUEUES_OF(attr), {KIND_CM_ID, id});
	bool admitted = admit_qp(&call, attr->qp_type, &attr->cap);

	return end_qp_creation(&call, id, admitted ? REAL(rdma_create_qp)(id, pd, attr) : 0);
}

EXPORT int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	WRAP(rdma_create_qp_ex, {KIND_PD, PD_OF_EX(attr)}, QUEUES_OF(attr), {KIND_CM_ID, id});
	bool admitted = admit_qp(&call, attr->qp_type, &attr->cap);

	return end_qp_creation(&call, id, admitted ? REAL(rdma_create_qp_ex)(id, attr) : 0);
}

EXPORT void rdma_destroy_qp(struct rdma_cm_id *id)
{
	WRAP(rdma_destroy_qp);
	if (object_is_dead((struct use){KIND_CM_ID, id}, call.id, call.caller))
		return;
	call.uses[0] = (struct use){KIND_QP, id->qp};
	if (begin_destroy(&call))
		REAL(rdma_destroy_qp)(id);
	else
		id->qp = NULL;
	end_destroy(&call, 0);
}

static bool is_failure(enum rdma_cm_event_type type)
{
	return type == RDMA_CM_EVENT_ADDR_ERROR || type == RDMA_CM_EVENT_ROUTE_ERROR ||
	       type == RDMA_CM_EVENT_CONNECT_ERROR || type == RDMA_CM_EVENT_UNREACHABLE ||
	       type == RDMA_CM_EVENT_REJECTED || type == RDMA_CM_EVENT_DEVICE_REMOVAL;
}

EXPORT int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
	WRAP(rdma_get_cm_event, {KIND_CM_CHANNEL, channel});
	int status = end_errno(&call, admit(&call) ? REAL(rdma_get_cm_event)(channel, event) : 0);

	if (status != 0)
		return status;
	if ((*event)->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		end_create(&call, KIND_CM_ID, (*event)->id);
	if (is_failure((*event)->event))
		report_trouble(&call, (struct incident){.what = INCIDENT_CM_EVENT,
							.code = (*event)->event,
							.detail = (*event)->status});
	return 0;
}

/* The body of a wrapper that needs only a live id. */
#define ON_ID(name, ...)                                                                                     \
	WRAP(name, {KIND_CM_ID, id});                                                                        \
	return end_errno(&call, admit(&call) ? REAL(name)(__VA_ARGS__) : 0)

EXPORT int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *address)
{
	ON_ID(rdma_bind_addr, id, address);
}

EXPORT int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *from, struct sockaddr *to, int timeout)
{
	STORE(attributes.address_timeout, timeout);
	ON_ID(rdma_resolve_addr, id, from, to, timeout);
}

EXPORT int rdma_resolve_route(struct rdma_cm_id *id, int timeout)
{
	STORE(attributes.route_timeout, timeout);
	ON_ID(rdma_resolve_route, id, timeout);
}

EXPORT int rdma_set_option(struct rdma_cm_id *id, int level, int name, void *value, size_t size)
{
	if (level == RDMA_OPTION_ID && name == RDMA_OPTION_ID_TOS && value && size == sizeof(uint8_t))
		STORE(attributes.tos, *(uint8_t *)value);
	ON_ID(rdma_set_option, id, level, name, value, size);
}

EXPORT int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	STORE(attributes.backlog, backlog);
	ON_ID(rdma_listen, id, backlog);
}

static void note_connection(const struct rdma_conn_param *param, int mask)
{
	if (!param)
		return;
	STORE(attributes.flow_control[!mask], param->flow_control);
	struct ibv_qp_attr attr = {
		.max_dest_rd_atomic = param->responder_resources,
		.max_rd_atomic = param->initiator_depth,
		.retry_cnt = param->retry_count,
		.rnr_retry = param->rnr_retry_count,
	};
	note_qp_change(IBV_QPT_RC, &attr,
		       mask | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RNR_RETRY);
}

EXPORT int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	note_connection(param, IBV_QP_RETRY_CNT);
	ON_ID(rdma_connect, id, param);
}

EXPORT int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	note_connection(param, 0); /* the retry count is the connecting side's */
	ON_ID(rdma_accept, id, param);
}

EXPORT int rdma_reject(struct rdma_cm_id *id, const void *data, uint8_t size)
{
	if (data && size >= sizeof(attributes.reject_start))
		memcpy(attributes.reject_start, data, sizeof(attributes.reject_start));
	ON_ID(rdma_reject, id, data, size);
}

EXPORT int rdma_disconnect(struct rdma_cm_id *id)
{
	ON_ID(rdma_disconnect, id);
}
