/* The program's side of the handshake: connect, accept, reject and disconnect. */
#include "cm.h"

enum {
	DISCONNECT_TIMEOUT_MS = 16 * 4295, /* the kernel sends its request 16 times, 4.3 s apart */
};

static int set_private_data(struct cm_message *message, const void *data, size_t size, size_t room)
{
	if (!data)
		return 0;
	if (size > room)
		return EINVAL;
	memcpy(message->private_data, data, size);
	return 0;
}

static bool exceeds(uint8_t wanted, int limit)
{
	return wanted != RDMA_MAX_RESP_RES && wanted > limit;
}

static int check_param(const struct cm_id *id, const struct rdma_conn_param *param)
{
	const struct ibv_device_attr *limits = cm_device_limits();

	if (!param)
		return id->public.qp ? 0 : EINVAL;
	if (id->public.ps == RDMA_PS_TCP && (exceeds(param->responder_resources, limits->max_qp_rd_atom) ||
					     exceeds(param->initiator_depth, limits->max_qp_init_rd_atom)))
		return EINVAL;
	return 0;
}

/* Describes this side to the peer. Depths that the program leaves open are as large as most allows. */
static struct cm_message offer(const struct cm_id *id, enum cm_operation operation,
			       const struct rdma_conn_param *param, struct cm_terms most)
{
	static const struct rdma_conn_param defaults = {
		.responder_resources = RDMA_MAX_RESP_RES,
		.initiator_depth = RDMA_MAX_INIT_DEPTH,
		.retry_count = CM_MAX_RETRY,
		.rnr_retry_count = CM_MAX_RETRY,
	};
	const struct ibv_device_attr *limits = cm_device_limits();
	const struct ibv_qp *qp = id->public.qp;
	struct cm_message message = {.operation = operation, .sender = cm_device_endpoint()};
	struct rdma_conn_param *own = &message.param;

	*own = param ? *param : defaults;
	if (own->responder_resources == RDMA_MAX_RESP_RES)
		own->responder_resources = cm_min(most.responder_resources, limits->max_qp_rd_atom);
	if (own->initiator_depth == RDMA_MAX_INIT_DEPTH)
		own->initiator_depth = cm_min(most.initiator_depth, limits->max_qp_init_rd_atom);
	own->retry_count = operation == CM_REQ ? cm_min(own->retry_count, CM_MAX_RETRY) : 0;
	own->rnr_retry_count = cm_min(own->rnr_retry_count, CM_MAX_RETRY);
	own->flow_control &= 1;
	own->srq = qp ? qp->srq != NULL : own->srq != 0;
	message.sender.qp_num = qp ? qp->qp_num : own->qp_num;
	message.sender.psn = id->psn;
	return message;
}

static int request(struct cm_id *id, const struct rdma_conn_param *param)
{
	const struct rdma_addr *route = &id->public.route.addr;
	struct cm_terms most = {.responder_resources = UINT8_MAX, .initiator_depth = UINT8_MAX};
	bool datagram = cm_is_datagram(id);

	if (id->state != CM_ROUTE_RESOLVED || check_param(id, param))
		return EINVAL;

	struct cm_message message = offer(id, CM_REQ, param, most);
	if (set_private_data(&message, message.param.private_data, message.param.private_data_len,
			     datagram ? CM_DATAGRAM_REQ_DATA : CM_REQ_DATA))
		return EINVAL;
	message.space = id->public.ps;
	message.qp_type = id->public.qp_type;
	memcpy(&message.source, &route->src_storage, sizeof(message.source));
	memcpy(&message.destination, &route->dst_storage, sizeof(message.destination));

	pid_t server = cm_port_owner(id->public.ps, &route->dst_addr);
	int error = server > 0 ? cm_link_dial(id, server) : ECONNREFUSED;
	if (error && error != ECONNREFUSED)
		return error;
	id->state = CM_REQ_SENT;
	id->terms.responder_resources = message.param.responder_resources;
	id->terms.retry_count = message.param.retry_count;
	if (error) {
		enum cm_reason reason = datagram ? CM_DATAGRAM_UNSUPPORTED : CM_REJECT_INVALID_SERVICE;

		cm_deliver(id, &(struct cm_message){.operation = CM_REJ, .reason = reason});
	} else {
		cm_send(id, &message);
	}
	return 0;
}

SIB_EXPORT int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	cm_lock();
	int error = request(cm_id_of(id), param);
	cm_unlock();
	return cm_complete(cm_id_of(id), error);
}

static int reply(struct cm_id *id, const struct rdma_conn_param *param)
{
	bool datagram = cm_is_datagram(id);

	if (id->state != CM_REQ_RECEIVED || check_param(id, param))
		return EINVAL;

	struct cm_message message = offer(id, CM_REP, param, id->terms);
	const struct rdma_conn_param *own = &message.param;
	int error = datagram ? 0 : cm_qp_connect(id, own->responder_resources, own->initiator_depth);
	if (error)
		return error;
	if (set_private_data(&message, own->private_data, own->private_data_len,
			     datagram ? CM_DATAGRAM_REP_DATA : CM_REP_DATA)) {
		cm_qp_fail(id);
		cm_hang_up(id);
		return EINVAL;
	}
	id->terms.responder_resources = own->responder_resources;
	id->terms.initiator_depth = own->initiator_depth;
	id->state = CM_REP_SENT;
	sib_qp_accepts(id->public.qp);
	cm_send(id, &message);
	if (datagram)
		cm_close(id);
	return 0;
}

SIB_EXPORT int rdma_accept(struct rdma_cm_id *public, struct rdma_conn_param *param)
{
	struct cm_id *id = cm_id_of(public);

	cm_lock();
	int error = reply(id, param);
	cm_unlock();
	if (error || !cm_is_datagram(id))
		return cm_complete(id, error);
	cm_release_event(public);
	return 0;
}

int cm_establish(struct cm_id *id)
{
	if (id->state != CM_REP_RECEIVED)
		return EINVAL;
	id->state = CM_ESTABLISHED;
	cm_send(id, &(struct cm_message){.operation = CM_RTU});
	return 0;
}

SIB_EXPORT int rdma_establish(struct rdma_cm_id *id)
{
	cm_lock();
	int error = id->qp ? EINVAL : cm_establish(cm_id_of(id));
	cm_unlock();
	return cm_result(error);
}

/* Tells a server's id that data has overtaken the client's last message. */
SIB_EXPORT int rdma_notify(struct rdma_cm_id *public, enum ibv_event_type event)
{
	struct cm_id *id = cm_id_of(public);
	int error = EINVAL;

	cm_lock();
	if (event == IBV_EVENT_COMM_EST && id->state == CM_ESTABLISHED) {
		error = EISCONN;
	} else if (event == IBV_EVENT_COMM_EST && id->state == CM_REP_SENT) {
		cm_deliver(id, &(struct cm_message){.operation = CM_RTU});
		error = 0;
	}
	cm_unlock();
	return cm_result(error);
}

static int reject(struct cm_id *id, enum cm_reason reason, const void *data, uint8_t size)
{
	bool datagram = cm_is_datagram(id);
	struct cm_message message = {.operation = CM_REJ, .reason = datagram ? CM_DATAGRAM_REJECTED : reason};
	int error = set_private_data(&message, data, size, datagram ? CM_DATAGRAM_REP_DATA : CM_REJ_DATA);

	cm_lock();
	if (id->state < CM_REQ_SENT || id->state >= CM_ESTABLISHED)
		error = EINVAL;
	if (!error) {
		cm_send(id, &message);
		cm_close(id);
	}
	cm_unlock();
	return cm_result(error);
}

SIB_EXPORT int rdma_reject(struct rdma_cm_id *id, const void *data, uint8_t size)
{
	return reject(cm_id_of(id), CM_REJECT_CONSUMER, data, size);
}

SIB_EXPORT int rdma_reject_ece(struct rdma_cm_id *id, const void *data, uint8_t size)
{
	return reject(cm_id_of(id), CM_REJECT_VENDOR_OPTION, data, size);
}

static int disconnect(struct cm_id *id)
{
	int error = id->public.verbs ? cm_qp_fail(id) : EINVAL;

	if (error)
		return error;
	if (id->state == CM_ESTABLISHED) {
		id->state = CM_DREQ_SENT;
		cm_send(id, &(struct cm_message){.operation = CM_DREQ});
		cm_timer_start(id, DISCONNECT_TIMEOUT_MS);
	} else if (id->state == CM_DREQ_RECEIVED) {
		cm_send(id, &(struct cm_message){.operation = CM_DREP});
		cm_enter_timewait(id);
	}
	return id->state >= CM_REQ_SENT || id->state == CM_LISTENING ? 0 : EINVAL;
}

SIB_EXPORT int rdma_disconnect(struct rdma_cm_id *id)
{
	cm_lock();
	int error = disconnect(cm_id_of(id));
	cm_unlock();
	return cm_complete(cm_id_of(id), error);
}
