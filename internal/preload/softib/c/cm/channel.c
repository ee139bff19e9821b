/*
 * Event channels. The descriptor is one end of a socket pair that holds a byte while events are
 * queued. Peeking at it blocks, fails or restarts just as reading the kernel's channel does.
 */
#include "cm.h"

SIB_EXPORT struct rdma_event_channel *rdma_create_event_channel(void)
{
	int error = cm_engine_acquire();
	int pair[2];

	if (error) {
		errno = error;
		return NULL;
	}

	struct cm_channel *channel = calloc(1, sizeof(*channel));
	if (!channel || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair)) {
		error = errno;
		free(channel);
		cm_engine_release();
		errno = error;
		return NULL;
	}
	channel->public.fd = pair[0];
	channel->signal_fd = pair[1];
	channel->pid = getpid();
	TAILQ_INIT(&channel->events);
	return &channel->public;
}

SIB_EXPORT void rdma_destroy_event_channel(struct rdma_event_channel *public)
{
	struct cm_channel *channel = cm_channel_of(public);
	bool inherited = channel->pid != getpid();

	cm_lock();
	while (!inherited && !LIST_EMPTY(&channel->ids))
		cm_id_shut_down(LIST_FIRST(&channel->ids));
	/* A thread that waits on the kernel's channel sleeps on when it is closed; rping relies on it. */
	if (inherited || !channel->waiters) {
		close(public->fd);
		close(channel->signal_fd);
		free(channel);
	}
	cm_unlock();
	if (!inherited)
		cm_engine_release();
}

static void enqueue(struct cm_channel *channel, struct cm_event *event)
{
	if (TAILQ_EMPTY(&channel->events))
		send(channel->signal_fd, "", 1, MSG_NOSIGNAL);
	TAILQ_INSERT_TAIL(&channel->events, event, queued);
}

static void dequeue(struct cm_channel *channel, struct cm_event *event)
{
	char byte;

	TAILQ_REMOVE(&channel->events, event, queued);
	if (TAILQ_EMPTY(&channel->events))
		recv(channel->public.fd, &byte, 1, MSG_DONTWAIT);
}

/* Queues an event, which the caller may fill in further. Out of memory it returns NULL. */
struct cm_event *cm_post(struct cm_id *id, enum rdma_cm_event_type type, int status)
{
	struct cm_event *event = calloc(1, sizeof(*event));

	if (!event)
		return NULL;
	event->public.id = &id->public;
	event->public.event = type;
	event->public.status = status;
	event->owner = id;
	enqueue(cm_channel_of(id->public.channel), event);
	return event;
}

static struct cm_event *first_event_of(struct cm_id *id)
{
	struct cm_event *event = TAILQ_FIRST(&cm_channel_of(id->public.channel)->events);

	while (event && event->owner != id)
		event = TAILQ_NEXT(event, queued);
	return event;
}

/* Drops the events that the program has not taken, and with them the requests that it never saw. */
void cm_withdraw_events(struct cm_id *id)
{
	struct cm_event *event;

	while ((event = first_event_of(id))) {
		dequeue(cm_channel_of(id->public.channel), event);
		if (event->public.listen_id)
			cm_id_free(cm_id_of(event->public.id));
		free(event);
	}
}

/* Moves id, its queued events and its unseen requests to another channel. */
void cm_move(struct cm_id *id, struct cm_channel *channel)
{
	struct cm_event *event;

	if (id->public.channel == &channel->public)
		return;
	while ((event = first_event_of(id))) {
		dequeue(cm_channel_of(id->public.channel), event);
		enqueue(channel, event);
		if (event->public.listen_id)
			cm_move(cm_id_of(event->public.id), channel);
	}
	LIST_REMOVE(id, by_channel);
	LIST_INSERT_HEAD(&channel->ids, id, by_channel);
	id->public.channel = &channel->public;
}

/* Takes the next event. It gives up the lock while it waits. */
int cm_take_event(struct cm_channel *channel, struct cm_event **event)
{
	while (!(*event = TAILQ_FIRST(&channel->events))) {
		char byte;

		channel->waiters++;
		cm_unlock();
		int error = recv(channel->public.fd, &byte, 1, MSG_PEEK) < 0 ? errno : 0;
		cm_lock();
		channel->waiters--;
		if (error)
			return error;
	}
	dequeue(channel, *event);
	return 0;
}
