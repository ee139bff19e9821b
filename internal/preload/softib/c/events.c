/* Asynchronous events, and completion channels. */
#include <sys/eventfd.h>

#include "objects.h"

struct event {
	struct list node;
	struct object *object; /* NULL for a port event */
	enum ibv_event_type type;
};

int event_queue_open(struct event_queue *queue)
{
	list_init(&queue->events);
	queue->fd = eventfd(0, EFD_CLOEXEC);
	return queue->fd < 0 ? errno : 0;
}

/* It makes the system calls directly, because libc's would let a thread be cancelled under the lock. */
static void update_descriptor(struct event_queue *queue)
{
	bool wanted = !list_empty(&queue->events);
	uint64_t count = 1;

	/* A reader may already have taken the count, and then a read here would block. */
	if (wanted == queue->signalled || (!wanted && queue->readers))
		return;
	syscall(wanted ? SYS_write : SYS_read, queue->fd, &count, sizeof(count));
	queue->signalled = wanted;
}

void event_queue_close(struct event_queue *queue)
{
	list_each(node, &queue->events)
		free(container_of(node, struct event, node));
	list_init(&queue->events);
	syscall(SYS_close, queue->fd);
	queue->fd = -1;
}

void event_queue_purge(struct event_queue *queue, const struct object *object)
{
	list_each(node, &queue->events) {
		struct event *event = container_of(node, struct event, node);

		if (event->object != object)
			continue;
		list_remove(node);
		free(event);
	}
	update_descriptor(queue);
}

static void push(struct event_queue *queue, struct object *object, enum ibv_event_type type)
{
	struct event *event = malloc(sizeof(*event));

	if (!event) {
		sib_warn("out of memory: an event is lost");
		return;
	}
	*event = (struct event){.object = object, .type = type};
	list_append(&queue->events, &event->node);
	update_descriptor(queue);
}

/* Reading the descriptor gives the caller's O_NONBLOCK and SA_RESTART their usual effect. */
static int take(struct event_queue *queue, struct event *taken)
{
	while (list_empty(&queue->events)) {
		int fd = queue->fd;
		uint64_t count;

		queue->readers++;
		sib_unlock();
		int error = read(fd, &count, sizeof(count)) < 0 ? errno : 0;
		sib_lock();
		queue->readers--;
		if (queue->fd < 0)
			return EBADF;
		if (error) {
			update_descriptor(queue);
			return error;
		}
		queue->signalled = false;
	}
	struct event *event = container_of(queue->events.next, struct event, node);

	list_remove(&event->node);
	*taken = *event;
	free(event);
	if (taken->object)
		taken->object->unacked++;
	update_descriptor(queue);
	return 0;
}

static void acknowledge(struct object *object, unsigned int count)
{
	if (!object)
		return;
	object->unacked -= MIN(count, object->unacked);
	sib_broadcast();
}

void raise_event(struct object *object, enum ibv_event_type type)
{
	push(&object->context->events, object, type);
}

void raise_port_event(struct context *context, enum ibv_event_type type)
{
	push(&context->events, NULL, type);
}

void raise_completion_event(struct cq *cq)
{
	if (cq->channel)
		push(&cq->channel->events, &cq->object, 0);
}

SIB_EXPORT int ibv_get_async_event(struct ibv_context *handle, struct ibv_async_event *out)
{
	struct event event;

	sib_lock();
	struct context *context = context_of(handle);
	int error = context ? take(&context->events, &event) : EINVAL;
	if (error) {
		sib_unlock_with(error);
		return -1;
	}
	struct qp *qp = object_if(event.object, KIND_QP);
	struct cq *cq = object_if(event.object, KIND_CQ);
	struct srq *srq = object_if(event.object, KIND_SRQ);

	*out = (struct ibv_async_event){.event_type = event.type};
	if (qp)
		out->element.qp = &qp->verbs.qp_base;
	else if (cq)
		out->element.cq = &cq->verbs;
	else if (srq)
		out->element.srq = &srq->verbs;
	else
		out->element.port_num = PORT_NUMBER;
	return sib_unlock_with(0);
}

static void *subject_of(const struct ibv_async_event *event)
{
	switch (event->event_type) {
	case IBV_EVENT_CQ_ERR:
		return cq_of(event->element.cq);
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		return srq_of(event->element.srq);
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_COMM_EST:
	case IBV_EVENT_SQ_DRAINED:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		return qp_of(event->element.qp);
	default:
		return NULL;
	}
}

SIB_EXPORT void ibv_ack_async_event(struct ibv_async_event *event)
{
	sib_lock();
	acknowledge(subject_of(event), 1);
	sib_unlock();
}

SIB_EXPORT struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *handle)
{
	sib_lock();
	struct context *context = context_of(handle);
	struct channel *channel = context ? object_new(KIND_CHANNEL, sizeof(*channel), context) : NULL;

	if (!channel)
		return sib_unlock_made(NULL, context ? ENOMEM : EINVAL);
	int error = event_queue_open(&channel->events);
	channel->verbs = (struct ibv_comp_channel){.context = handle, .fd = channel->events.fd};
	if (error)
		object_free(&channel->object);
	return sib_unlock_made(&channel->verbs, error);
}

void channel_destroy(struct object *object)
{
	event_queue_close(&container_of(object, struct channel, object)->events);
	object_free(object);
}

SIB_EXPORT int ibv_destroy_comp_channel(struct ibv_comp_channel *handle)
{
	sib_lock();
	return sib_unlock_with(object_destroy(channel_of(handle), channel_destroy));
}

SIB_EXPORT int ibv_get_cq_event(struct ibv_comp_channel *handle, struct ibv_cq **cq, void **cq_context)
{
	struct event event;

	sib_lock();
	struct channel *channel = channel_of(handle);
	if (channel)
		progress_note_sleep();
	int error = channel ? take(&channel->events, &event) : EINVAL;
	if (!error) {
		*cq = &container_of(event.object, struct cq, object)->verbs;
		*cq_context = (*cq)->cq_context;
	}
	return sib_unlock_with(error) ? -1 : 0;
}

SIB_EXPORT void ibv_ack_cq_events(struct ibv_cq *handle, unsigned int count)
{
	sib_lock();
	acknowledge((struct object *)cq_of(handle), count);
	sib_unlock();
}
