/* Handing events to the program. The work on its QPs is done here, in its own thread. */
#include "cm.h"

/* Finishes the handshake for an id that has a QP. Without one, the program calls rdma_establish. */
static void answer_reply(struct cm_id *id, struct rdma_cm_event *event)
{
	if (!id->public.qp)
		return;

	int error = cm_qp_connect(id, id->terms.responder_resources, id->terms.initiator_depth);
	if (!error)
		error = cm_establish(id);
	if (error) {
		cm_qp_fail(id);
		cm_withdraw_events(id);
		cm_hang_up(id);
	}
	event->event = error ? RDMA_CM_EVENT_CONNECT_ERROR : RDMA_CM_EVENT_ESTABLISHED;
	event->status = -error;
}

/* Returns false if the event is not to be reported after all. */
static bool prepare(struct rdma_cm_event *event)
{
	struct cm_id *id = cm_id_of(event->id);

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		event->id->context = event->listen_id->context;
		if (cm_device_attach(id)) {
			cm_id_free(id);
			return false;
		}
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		answer_reply(id, event);
		break;
	case RDMA_CM_EVENT_REJECTED:
		cm_qp_fail(id);
		break;
	default:
		break;
	}
	return true;
}

static int next_event(struct cm_channel *channel, struct cm_event **event)
{
	int error;

	cm_lock();
	while (!(error = cm_take_event(channel, event)) && !prepare(&(*event)->public))
		free(*event);
	if (!error)
		(*event)->owner->unacknowledged++;
	cm_unlock();
	return error;
}

SIB_EXPORT int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **out)
{
	struct cm_event *event;
	int error = channel && out ? next_event(cm_channel_of(channel), &event) : EINVAL;

	if (error)
		return cm_result(error);
	/* The requests of a synchronous listener are synchronous too. */
	if (event->public.listen_id && event->owner->synchronous && rdma_migrate_id(event->public.id, NULL)) {
		error = errno;
		rdma_destroy_id(event->public.id);
		rdma_ack_cm_event(&event->public);
		return cm_result(error);
	}
	*out = &event->public;
	return 0;
}

SIB_EXPORT int rdma_ack_cm_event(struct rdma_cm_event *public)
{
	struct cm_event *event = (struct cm_event *)public;

	if (!event)
		return cm_result(EINVAL);
	cm_lock();
	if (--event->owner->unacknowledged == 0)
		cm_announce_acknowledgement();
	cm_unlock();
	free(event);
	return 0;
}

/* Acknowledges the event that a synchronous id keeps from its last call. */
void cm_release_event(struct rdma_cm_id *id)
{
	if (id->event)
		rdma_ack_cm_event(id->event);
	id->event = NULL;
}

/* Ends a call that brings an event, in librdmacm's convention. A synchronous id waits for the event. */
int cm_complete(struct cm_id *id, int error)
{
	if (error || !id->synchronous)
		return cm_result(error);
	cm_release_event(&id->public);
	if (rdma_get_cm_event(id->public.channel, &id->public.event))
		return -1;
	if (id->public.event->event == RDMA_CM_EVENT_REJECTED)
		return cm_result(ECONNREFUSED);
	return cm_result(abs(id->public.event->status));
}
