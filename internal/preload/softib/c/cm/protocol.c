/* What an id does when a message arrives, a timer fires or its peer dies. */
#include "cm.h"

enum {
	TIMEWAIT_MS = 2048, /* twice the packet life */
};

void cm_send(struct cm_id *id, struct cm_message *message)
{
	message->from = id->number;
	message->to = id->peer_number;
	if (id->link)
		cm_link_send(id->link, message);
}

void cm_close(struct cm_id *id)
{
	cm_timer_stop(id);
	cm_link_leave(id);
	id->state = CM_CLOSED;
}

void cm_enter_timewait(struct cm_id *id)
{
	cm_link_leave(id);
	id->state = CM_TIMEWAIT;
	cm_timer_start(id, TIMEWAIT_MS);
}

/* Closes id with the farewell that the kernel sends for an id destroyed in its state. */
void cm_hang_up(struct cm_id *id)
{
	struct cm_message farewell = {.operation = CM_REJ, .reason = CM_REJECT_CONSUMER};

	if (id->state == CM_ESTABLISHED)
		farewell.operation = CM_DREQ;
	else if (id->state == CM_DREQ_RECEIVED)
		farewell.operation = CM_DREP;
	else if (id->state == CM_REQ_SENT)
		farewell.reason = CM_REJECT_TIMEOUT;
	else if (cm_is_datagram(id))
		farewell.reason = CM_DATAGRAM_REJECTED;
	if (id->state != CM_DREQ_SENT)
		cm_send(id, &farewell);
	cm_close(id);
}

/* Posts an event with the message's private data, which InfiniBand always pads to its full size. */
static struct cm_event *post_with_data(struct cm_id *id, enum rdma_cm_event_type type,
				       const struct cm_message *message, uint8_t size)
{
	struct cm_event *event = cm_post(id, type, (int)message->reason);

	if (!event)
		return NULL;
	memcpy(event->private_data, message->private_data, size);
	event->public.param.conn.private_data = event->private_data;
	event->public.param.conn.private_data_len = size;
	return event;
}

/* Adopts the peer's terms. What it initiates, this side responds to. */
static void learn_peer(struct cm_id *id, const struct cm_message *message, struct cm_event *event)
{
	id->peer_number = message->from;
	cm_route_to(id, &message->sender);
	if (cm_is_datagram(id))
		return;
	id->terms.responder_resources = message->param.initiator_depth;
	id->terms.initiator_depth = message->param.responder_resources;
	id->terms.rnr_retry_count = message->param.rnr_retry_count;

	struct rdma_conn_param *param = &event->public.param.conn;
	param->responder_resources = id->terms.responder_resources;
	param->initiator_depth = id->terms.initiator_depth;
	param->flow_control = message->param.flow_control;
	param->retry_count = message->param.retry_count;
	param->rnr_retry_count = message->param.rnr_retry_count;
	param->srq = message->param.srq;
	param->qp_num = message->sender.qp_num;
}

static void refuse(struct cm_link *link, const struct cm_message *request, enum cm_reason reason)
{
	struct cm_message refusal = {.operation = CM_REJ, .to = request->from, .reason = reason};

	if (request->qp_type == IBV_QPT_UD)
		refusal.reason = CM_DATAGRAM_UNSUPPORTED;
	cm_link_send(link, &refusal);
}

static void on_request(struct cm_link *link, const struct cm_message *request)
{
	struct cm_id *listener = cm_port_listener(request->space, &request->destination.any);
	bool datagram = request->qp_type == IBV_QPT_UD;

	if (!listener || cm_is_datagram(listener) != datagram) {
		refuse(link, request, CM_REJECT_INVALID_SERVICE);
		return;
	}

	struct cm_id *id = cm_id_new(cm_channel_of(listener->public.channel), NULL, request->space);
	uint8_t size = datagram ? CM_DATAGRAM_REQ_DATA : CM_REQ_DATA;
	struct cm_event *event = id ? post_with_data(id, RDMA_CM_EVENT_CONNECT_REQUEST, request, size) : NULL;
	if (!event) {
		if (id)
			cm_id_free(id);
		refuse(link, request, CM_REJECT_NO_RESOURCES);
		return;
	}
	event->owner = listener;
	event->public.listen_id = &listener->public;
	id->public.qp_type = listener->public.qp_type;
	id->type_of_service = listener->type_of_service;
	memcpy(&id->public.route.addr.src_storage, &request->destination, sizeof(request->destination));
	memcpy(&id->public.route.addr.dst_storage, &request->source, sizeof(request->source));
	id->state = CM_REQ_RECEIVED;
	id->terms.retry_count = request->param.retry_count;
	learn_peer(id, request, event);
	cm_link_join(id, link);
}

static void on_reply(struct cm_id *id, const struct cm_message *reply)
{
	bool datagram = cm_is_datagram(id);
	struct cm_event *event =
		datagram ? post_with_data(id, RDMA_CM_EVENT_ESTABLISHED, reply, CM_DATAGRAM_REP_DATA)
			 : post_with_data(id, RDMA_CM_EVENT_CONNECT_RESPONSE, reply, CM_REP_DATA);

	if (!event) {
		cm_hang_up(id);
		return;
	}
	learn_peer(id, reply, event);
	id->state = CM_REP_RECEIVED;
	if (datagram) {
		event->public.param.ud.ah_attr = cm_route_ah(id);
		event->public.param.ud.qp_num = reply->sender.qp_num;
		event->public.param.ud.qkey = RDMA_UDP_QKEY;
		cm_close(id);
	}
}

/* A server hears nothing of a client that leaves before it has accepted; then the accept fails. */
static void on_reject(struct cm_id *id, const struct cm_message *reject)
{
	bool pending = id->state == CM_REQ_RECEIVED;

	if (pending && cm_is_datagram(id))
		return;
	if (cm_is_datagram(id))
		post_with_data(id, RDMA_CM_EVENT_UNREACHABLE, reject, CM_DATAGRAM_REP_DATA);
	else if (!pending)
		post_with_data(id, RDMA_CM_EVENT_REJECTED, reject, CM_REJ_DATA);
	cm_close(id);
}

static void on_disconnect(struct cm_id *id)
{
	if (id->state == CM_DREQ_SENT) { /* A reply, or a request that crossed ours. */
		cm_post(id, RDMA_CM_EVENT_DISCONNECTED, 0);
		cm_enter_timewait(id);
	} else if (id->state == CM_ESTABLISHED || id->state == CM_REP_SENT) {
		cm_post(id, RDMA_CM_EVENT_DISCONNECTED, 0);
		id->state = CM_DREQ_RECEIVED;
	}
}

static void on_loss(struct cm_id *id)
{
	if (id->state == CM_DREQ_SENT) {
		cm_timer_expired(id);
	} else if (id->state == CM_REQ_SENT || id->state == CM_REP_SENT) {
		cm_post(id, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT);
		cm_close(id);
	}
}

void cm_deliver(struct cm_id *id, const struct cm_message *message)
{
	switch (message->operation) {
	case CM_REP:
		if (id->state == CM_REQ_SENT)
			on_reply(id, message);
		break;
	case CM_RTU:
		if (id->state == CM_REP_SENT) {
			id->state = CM_ESTABLISHED;
			cm_post(id, RDMA_CM_EVENT_ESTABLISHED, 0);
		}
		break;
	case CM_REJ:
		if (id->state >= CM_REQ_SENT && id->state <= CM_DREQ_SENT)
			on_reject(id, message);
		break;
	case CM_DREQ:
	case CM_DREP:
		on_disconnect(id);
		break;
	case CM_LOST:
		on_loss(id);
		break;
	case CM_REQ:
		break;
	}
}

/* A client that gives up before the reply does not know the number of the server's id. */
static struct cm_id *addressee(struct cm_link *link, const struct cm_message *message)
{
	struct cm_id *id = message->to ? cm_id_find(message->to) : LIST_FIRST(&link->ids);

	while (!message->to && id && id->peer_number != message->from)
		id = LIST_NEXT(id, by_link);
	return id && id->link == link ? id : NULL;
}

void cm_receive(struct cm_link *link, const struct cm_message *message)
{
	struct cm_id *id;

	if (message->operation != CM_LOST && !sib_reachable(message->rank))
		cm_link_send(link, &(struct cm_message){.operation = CM_LOST, .to = message->from});
	else if (message->operation == CM_REQ)
		on_request(link, message);
	else if ((id = addressee(link, message)))
		cm_deliver(id, message);
}

/* When a process dies its kernel destroys its ids. This delivers the farewell that it would send. */
void cm_peer_gone(struct cm_id *id)
{
	struct cm_message farewell = {.operation = CM_REJ, .reason = CM_REJECT_CONSUMER};

	if (id->state >= CM_ESTABLISHED)
		farewell.operation = CM_DREQ;
	else if (cm_is_datagram(id))
		farewell.reason = CM_DATAGRAM_REJECTED;
	cm_deliver(id, &farewell);
}

void cm_timer_expired(struct cm_id *id)
{
	if (id->state == CM_DREQ_SENT) {
		cm_post(id, RDMA_CM_EVENT_DISCONNECTED, -ETIMEDOUT);
		cm_enter_timewait(id);
	} else {
		cm_post(id, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
		cm_close(id);
	}
}
