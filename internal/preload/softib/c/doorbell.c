/* Posts that take effect a moment later, as an adapter fetches its work only after the doorbell. */
#include "objects.h"

static struct list rung; /* in the order of their times */
static uint64_t first_due = SIB_FOREVER;

void doorbells_start(void)
{
	list_init(&rung);
	sib_store(&first_due, SIB_FOREVER);
}

static inline void fetch_work(struct qp *qp)
{
	send_run(qp);
	if (qp->attr.qp_state == IBV_QPS_ERR)
		receive_flush(qp);
}

inline void doorbell_ring(struct qp *qp)
{
	if (!sib.profile.post_delay) {
		fetch_work(qp);
	} else if (!list_linked(&qp->doorbell.node)) {
		qp->doorbell.due = sib_now() + sib.profile.post_delay;
		list_append(&rung, &qp->doorbell.node);
		sib_store(&first_due, MIN(first_due, qp->doorbell.due));
		progress_schedule(qp->doorbell.due);
	}
}

void doorbells_run(uint64_t now)
{
	while (!list_empty(&rung)) {
		struct qp *qp = container_of(rung.next, struct qp, doorbell.node);

		if (qp->doorbell.due > now) {
			sib_store(&first_due, qp->doorbell.due);
			progress_schedule(qp->doorbell.due);
			return;
		}
		list_remove(&qp->doorbell.node);
		fetch_work(qp);
	}
	sib_store(&first_due, SIB_FOREVER);
}

int poll_cq_and_doorbells(struct ibv_cq *cq, int most, struct ibv_wc *wc)
{
	uint64_t due = sib_load(&first_due);

	if (due != SIB_FOREVER && due <= sib_now() && cq_of(cq)) {
		sib_lock();
		doorbells_run(sib_now());
		sib_unlock();
	}
	return poll_cq(cq, most, wc);
}
