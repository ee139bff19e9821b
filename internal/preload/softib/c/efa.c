/* The efa profile's limits on the common calls. */
#include "objects.h"

static int efa_poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *wc)
{
	if (srd_holds_any() && cq_of(cq)) {
		sib_lock();
		srd_release_all();
		sib_unlock();
	}
	return poll_cq(cq, most, wc);
}

static int efa_req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	return solicited_only ? (errno = EOPNOTSUPP) : req_notify_cq(cq, 0);
}

void efa_install(struct verbs_context *verbs)
{
	verbs->context.ops.poll_cq = efa_poll_cq;
	verbs->context.ops.req_notify_cq = efa_req_notify_cq;
}

bool efa_takes_send(const struct qp *qp, uint32_t flags)
{
	return qp->attr.qp_state != IBV_QPS_ERR && (qp->signal_all || flags & IBV_SEND_SIGNALED) &&
	       !(flags & ~(IBV_SEND_SIGNALED | IBV_SEND_INLINE));
}
