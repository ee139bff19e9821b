/* The timers of send queues: retries, pauses, and the watch for dead peers. */
#include "objects.h"

/* Loss is known at once, so a retry need not wait out a timeout of seconds. */
#define LONGEST_RETRY_WAIT (50 * MILLISECOND)
/* How often a message is tried during a silence that may end. */
#define PROBE_PERIOD (5 * MILLISECOND)

/* QPs that have work, or had some a moment ago. */
static struct list watched;

void requesters_start(void)
{
	list_init(&watched);
}

void requester_watch(struct qp *qp)
{
	qp->requester.active = true;
	if (list_linked(&qp->requester.timer_node))
		return;
	list_append(&watched, &qp->requester.timer_node);
	progress_schedule(sib_now() + LIVENESS_PERIOD);
}

void requester_pause(struct qp *qp, uint64_t nanoseconds)
{
	qp->requester.resume_at = nanoseconds == SIB_FOREVER ? SIB_FOREVER : sib_now() + nanoseconds;
	requester_watch(qp);
	progress_schedule(qp->requester.resume_at);
}

void retry_after_silence(struct qp *qp, struct wqe *wqe, bool may_end)
{
	uint64_t timeout = UINT64_C(4096) << qp->attr.timeout, now = sib_now();
	bool exhausted;

	if (!qp->attr.timeout) {
		requester_pause(qp, SIB_FOREVER);
		return;
	}
	if (may_end && qp->attr.retry_cnt) {
		if (!wqe->silent_since)
			wqe->silent_since = now;
		exhausted = now - wqe->silent_since > qp->attr.retry_cnt * timeout;
	} else {
		exhausted = wqe->retries++ >= qp->attr.retry_cnt;
	}
	if (exhausted)
		requester_fail(qp, wqe, IBV_WC_RETRY_EXC_ERR);
	else
		requester_pause(qp, MIN(timeout, may_end ? PROBE_PERIOD : LONGEST_RETRY_WAIT));
}

/* The codes stand for 0.01, 0.02, 0.03, 0.04, 0.06, 0.08, 0.12 ms and so on. 0 is the longest, 655.36 ms. */
static uint64_t rnr_delay(uint32_t code)
{
	const uint64_t unit = MILLISECOND / 100;

	if (code == 1)
		return unit;
	code = code ? code : 32;
	return (2 + code % 2) * unit << (code / 2 - 1);
}

bool rnr_may_retry(const struct qp *qp, struct wqe *wqe)
{
	return qp->attr.rnr_retry == RNR_RETRY_FOREVER || wqe->rnr_retries++ < qp->attr.rnr_retry;
}

void retry_after_rnr(struct qp *qp, struct wqe *wqe, uint32_t timer)
{
	wqe->silent_since = 0;
	if (!rnr_may_retry(qp, wqe))
		requester_fail(qp, wqe, IBV_WC_RNR_RETRY_EXC_ERR);
	else
		requester_pause(qp, rnr_delay(timer));
}

/* UC never learns of a death. What waits for room in the dead peer's ring is lost. */
static void lose_blocked(struct qp *qp)
{
	if (!list_linked(&qp->requester.waiter.node))
		return;
	requester_rewind(qp);
	while (qp->sends.first)
		send_complete(qp, IBV_WC_SUCCESS);
	send_note_drained(qp);
}

static void check_peer(struct qp *qp, uint64_t now)
{
	if (!qp->sends.first || !qp->requester.route.link || route_is_alive(&qp->requester.route, now))
		return;
	links_settle(); /* Its last responses still count. */
	if (qp->type == IBV_QPT_UC)
		lose_blocked(qp);
	else if (qp->sends.first)
		requester_fail(qp, qp->sends.first, IBV_WC_RETRY_EXC_ERR);
}

static void run_timers(struct qp *qp, uint64_t now)
{
	struct requester *requester = &qp->requester;

	if (qp->overrun && qp->attr.qp_state != IBV_QPS_ERR) {
		raise_event(&qp->object, IBV_EVENT_QP_FATAL);
		qp_fail(qp);
	}
	(qp->type == QPT_SRD ? srd_run_timers : check_peer)(qp, now);
	if (requester->resume_at && requester->resume_at <= now) {
		requester->resume_at = 0;
		send_run(qp);
	}
	if (requester->resume_at)
		progress_schedule(requester->resume_at);
	if (!qp->sends.first && !requester->active)
		list_remove(&requester->timer_node);
	requester->active = false;
}

void requesters_run_timers(uint64_t now)
{
	list_each(node, &watched)
		run_timers(container_of(node, struct qp, requester.timer_node), now);
	if (!list_empty(&watched))
		progress_schedule(now + LIVENESS_PERIOD);
}

static bool needs_key(const struct qp *qp, uint32_t key)
{
	for (const struct wqe *wqe = qp->sends.unsent; wqe; wqe = wqe->next)
		for (int i = 0; i < wqe->sge_count; i++)
			if (wqe->sges[i].lkey == key)
				return true;
	return false;
}

void requesters_spill(uint32_t key)
{
	list_each(node, &watched) {
		struct qp *qp = container_of(node, struct qp, requester.timer_node);

		if (needs_key(qp, key))
			requester_spill(qp);
	}
}
