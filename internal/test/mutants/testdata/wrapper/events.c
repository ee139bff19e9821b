/* Shows the hooks every event that the consumer takes from a dispatcher. */
#include "mutant.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* An event that waits in front of its dispatcher's queue. There is none while evd_handle is NULL. */
static DAT_EVENT held;

void deliver_next(const DAT_EVENT *event)
{
	pthread_mutex_lock(&lock);
	held = *event;
	pthread_mutex_unlock(&lock);
}

static bool take_held(DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	pthread_mutex_lock(&lock);
	bool found = event && held.evd_handle == evd;

	if (found) {
		*event = held;
		held.evd_handle = NULL;
	}
	pthread_mutex_unlock(&lock);
	return found;
}

bool take_following(const DAT_EVENT *event, DAT_EVENT *following)
{
	return real.evd_dequeue_func(event->evd_handle, following) == DAT_SUCCESS;
}

bool completes(const struct delivery *got, enum post_kind kind)
{
	return got->number == DAT_DTO_COMPLETION_EVENT && got->completion->status == DAT_DTO_SUCCESS &&
	       was_posted_as(got->completion->ep_handle, got->completion->user_cookie, kind);
}

bool completes_extension(const struct delivery *got, DAT_IB_EXT_TYPE type)
{
	return (int)got->number == DAT_IB_DTO_EVENT && got->completion->status == DAT_DTO_SUCCESS &&
	       got->extension->type == type;
}

bool fails_with(const struct delivery *got, DAT_DTO_COMPLETION_STATUS status)
{
	return (got->number == DAT_DTO_COMPLETION_EVENT || (int)got->number == DAT_IB_DTO_EVENT) &&
	       got->completion->status == status;
}

static bool dropped_by_hooks(DAT_EVENT *event)
{
	struct delivery delivery = {
		.event = event,
		.number = event->event_number,
		.completion = &event->event_data.dto_completion_event_data,
		.connection = &event->event_data.connect_event_data,
		.request = &event->event_data.cr_arrival_event_data,
		.extension = (DAT_IB_EXTENSION_EVENT_DATA *)event->event_extension_data,
	};

	each_hook(hook, HOOK_EVENT)
		((void (*)(struct delivery *))hook->function)(&delivery);
	return delivery.dropped;
}

static DAT_RETURN evd_wait(DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold, DAT_EVENT *event,
			   DAT_COUNT *more)
{
	DAT_RETURN status;

	if (more && take_held(evd, event)) {
		*more = 0;
		return DAT_SUCCESS;
	}
	do
		status = real.evd_wait_func(evd, timeout, threshold, event, more);
	while (status == DAT_SUCCESS && dropped_by_hooks(event));
	return status;
}

static DAT_RETURN evd_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	DAT_RETURN status;

	if (take_held(evd, event))
		return DAT_SUCCESS;
	do
		status = real.evd_dequeue_func(evd, event);
	while (status == DAT_SUCCESS && dropped_by_hooks(event));
	return status;
}

void hook_events(DAT_PROVIDER *table)
{
	table->evd_wait_func = evd_wait;
	table->evd_dequeue_func = evd_dequeue;
}
