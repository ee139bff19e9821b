/* Completion queues. Polling one drives the whole device. */
#include <sched.h>

#include "objects.h"
#include "quirks.h"

#define FIRST_ENTRIES 16

/* On a crowded machine, the peer that a poller waits for may need this very core. */
#define POLLS_BEFORE_YIELD 1024
#define POLLS_BETWEEN_YIELDS 64

/*
 * After a lull, the first packets are likely all: an acknowledgement and an answer. To look for one
 * more would cost the program a cache miss before it hears of them.
 */
#define BRIEF_POLLS 2

static __thread unsigned empty_polls __attribute__((tls_model("initial-exec")));
static __thread unsigned busy_polls __attribute__((tls_model("initial-exec")));

static int check_cq(struct context *context, int size, struct ibv_comp_channel *handle, int vector)
{
	struct channel *channel = channel_of(handle);

	if (!context || size < 1 || (uint32_t)size > sib.profile.max_cqe || vector != 0)
		return EINVAL;
	return handle && (!channel || channel->object.context != context) ? EINVAL : 0;
}

SIB_EXPORT struct ibv_cq *ibv_create_cq(struct ibv_context *handle, int size, void *cq_context,
					struct ibv_comp_channel *channel, int vector)
{
	sib_lock();
	struct context *context = context_of(handle);
	if (check_cq(context, size, channel, vector))
		return sib_unlock_made(NULL, EINVAL);
	int error;
	struct cq *cq = object_new_pinned(KIND_CQ, sizeof(*cq), context, 0, size_cq(&size), &error);
	if (!cq)
		return sib_unlock_made(NULL, error);
	cq->verbs =
		(struct ibv_cq){.context = handle, .channel = channel, .cq_context = cq_context, .cqe = size};
	cq->limit = size;
	cq->channel = channel_of(channel);
	if (cq->channel)
		channel->refcnt = ++cq->channel->object.users;
	return sib_unlock_made(&cq->verbs, 0);
}

SIB_EXPORT int ibv_resize_cq(struct ibv_cq *handle, int size)
{
	sib_lock();
	struct cq *cq = cq_of(handle);
	if (cq && sib.profile.driver == SIB_EFA)
		return sib_unlock_with(EOPNOTSUPP);
	if (!cq || check_cq(cq->object.context, size, NULL, 0) || (uint32_t)size < cq->count)
		return sib_unlock_with(EINVAL);
	int error = pin(&cq->object, 0, size_cq(&size));
	if (!error)
		cq->limit = cq->verbs.cqe = size;
	return sib_unlock_with(error);
}

void cq_destroy(struct object *object)
{
	struct cq *cq = container_of(object, struct cq, object);

	event_queue_purge(&object->context->events, object);
	if (cq->channel) {
		event_queue_purge(&cq->channel->events, object);
		cq->channel->verbs.refcnt = --cq->channel->object.users;
	}
	free(cq->entries);
	object_free(object);
}

SIB_EXPORT int ibv_destroy_cq(struct ibv_cq *handle)
{
	sib_lock();
	return sib_unlock_with(object_destroy(cq_of(handle), cq_destroy));
}

static struct cqe *entry(const struct cq *cq, uint32_t index)
{
	return &cq->entries[(cq->first + index) & (cq->allocated - 1)];
}

static bool grow(struct cq *cq)
{
	uint32_t allocated = cq->allocated ? 2 * cq->allocated : FIRST_ENTRIES;
	struct cqe *entries = malloc(allocated * sizeof(*entries));

	if (!entries)
		return false;
	for (uint32_t i = 0; i < cq->count; i++)
		entries[i] = *entry(cq, i);
	free(cq->entries);
	cq->entries = entries;
	cq->allocated = allocated;
	cq->first = 0;
	return true;
}

/* The QP is in the middle of its work, so the timers fail it. */
static void overrun(struct cq *cq, struct qp *qp)
{
	if (!cq->overrun)
		raise_event(&cq->object, IBV_EVENT_CQ_ERR);
	cq->overrun = qp->overrun = true;
	requester_watch(qp);
	progress_schedule(0);
}

void cq_add(struct cq *cq, struct qp *qp, const struct cqe *cqe, bool solicited)
{
	if (cq->count == cq->limit || (cq->count == cq->allocated && !grow(cq))) {
		overrun(cq, qp);
		return;
	}
	*entry(cq, cq->count) = *cqe;
	entry(cq, cq->count)->wc = wc_poisoned(&cqe->wc, qp->type);
	sib_store(&cq->count, cq->count + 1);
	if (cq->armed == ARMED_ANY || (cq->armed == ARMED_SOLICITED && (solicited || cqe->wc.status))) {
		cq->armed = ARMED_NOT;
		raise_completion_event(cq);
	}
}

void cq_purge(struct cq *cq, uint32_t qp_number)
{
	uint32_t kept = 0;

	if (!cq)
		return;
	for (uint32_t i = 0; i < cq->count; i++) {
		bool its_own = entry(cq, i)->wc.qp_num == qp_number;

		if (its_own)
			entry(cq, i)->sender = NULL;
		if (!its_own || sib_quirks.keeps_completions)
			*entry(cq, kept++) = *entry(cq, i);
	}
	sib_store(&cq->count, kept);
}

static int take(struct cq *cq, uint32_t most, struct ibv_wc *wc)
{
	uint32_t count = MIN(most, cq->count);

	for (uint32_t i = 0; i < count; i++) {
		const struct cqe *cqe = entry(cq, i);

		wc[i] = cqe->wc;
		if (cqe->sender)
			cqe->sender->sends.polled = cqe->sends_done;
	}
	cq->first += count;
	sib_store(&cq->count, cq->count - count);
	return count;
}

/* A poller leaves the lock to threads with real work, but not for ever. */
static bool worth_the_lock(const struct cq *cq)
{
	if (sib_load(&cq->count))
		return true;
	return links_may_have_work() && (!sib_lock_is_wanted() || empty_polls % POLLS_BETWEEN_YIELDS == 0);
}

static bool work_for(const struct cq *cq)
{
	bool worked = busy_polls++ < BRIEF_POLLS && links_progress(true);

	return (worked && cq->count) || links_progress(false) || worked;
}

int poll_cq(struct ibv_cq *handle, int most, struct ibv_wc *wc)
{
	struct cq *cq = cq_of(handle);
	bool worked = false;
	int count = 0;

	if (!cq || most < 0)
		return -(errno = EINVAL);
	progress_note_poll();
	/* Before the look, not after it: "empty" would be old news by the time that the program hears it. */
	if (empty_polls >= POLLS_BEFORE_YIELD && empty_polls % POLLS_BETWEEN_YIELDS == 0 &&
	    !sib_load(&cq->count))
		sched_yield();
	if (worth_the_lock(cq)) {
		sib_lock();
		if (!cq_of(handle))
			return -sib_unlock_with(EINVAL);
		if (cq->count < (uint32_t)most)
			worked = work_for(cq);
		count = take(cq, most, wc);
		sib_unlock();
	}
	if (count || worked) {
		empty_polls = 0;
		return count;
	}
	busy_polls = 0;
	empty_polls++;
	return 0;
}

int req_notify_cq(struct ibv_cq *handle, int solicited_only)
{
	sib_lock();
	struct cq *cq = cq_of(handle);
	if (!cq)
		return sib_unlock_with(EINVAL);
	if (cq->armed != ARMED_ANY)
		cq->armed = solicited_only ? ARMED_SOLICITED : ARMED_ANY;
	empty_polls = 0;
	progress_note_sleep();
	return sib_unlock_with(0);
}
