/* One timer for each id, kept in order of expiry. */
#include "cm.h"

#include <time.h>

static TAILQ_HEAD(timer_queue, cm_id) timers = TAILQ_HEAD_INITIALIZER(timers);

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void cm_timer_start(struct cm_id *id, int milliseconds)
{
	cm_timer_stop(id);
	id->deadline_ms = now_ms() + milliseconds;

	struct cm_id *earlier = TAILQ_LAST(&timers, timer_queue);
	while (earlier && earlier->deadline_ms > id->deadline_ms)
		earlier = TAILQ_PREV(earlier, timer_queue, by_deadline);
	if (earlier) {
		TAILQ_INSERT_AFTER(&timers, earlier, id, by_deadline);
	} else {
		TAILQ_INSERT_HEAD(&timers, id, by_deadline);
		cm_wake();
	}
}

void cm_timer_stop(struct cm_id *id)
{
	if (id->deadline_ms)
		TAILQ_REMOVE(&timers, id, by_deadline);
	id->deadline_ms = 0;
}

/* Fires the timers that are due. Returns the milliseconds until the next, or -1. */
int cm_timers_run(void)
{
	struct cm_id *id;

	while ((id = TAILQ_FIRST(&timers))) {
		int64_t left = id->deadline_ms - now_ms();

		if (left > 0)
			return (int)left;
		cm_timer_stop(id);
		cm_timer_expired(id);
	}
	return -1;
}

void cm_timers_forget(void)
{
	TAILQ_INIT(&timers);
}
