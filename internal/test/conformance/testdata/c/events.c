/* Completion events, CQ overrun and shared receive queues. */
#include "rig.h"

static void note_cq_event(const char *name, struct end *end, int milliseconds)
{
	struct ibv_cq *cq;
	void *context;

	if (!readable(end->channel->fd, milliseconds)) {
		note(name, "nothing");
		return;
	}
	MUST(!ibv_get_cq_event(end->channel, &cq, &context));
	ibv_ack_cq_events(cq, 1);
	note(name, cq == end->cq && context == end ? "event" : "event of another CQ");
}

/* Sends a message, and leaves its completion in the receiver's CQ. */
static void deliver(struct end *a, struct end *b, unsigned flags)
{
	struct request *send = request(a, b, IBV_WR_SEND, 8);

	send->wr.send_flags |= flags;
	MUST(!post_receive(b, 100, 8) && !post(a, send));
	must_complete(a);
}

SCENARIO(notify)
{
	struct end *a, *b;

	new_pair(&a, &b);
	deliver(a, b, 0);
	note_cq_event("unarmed", b, SILENCE_MS);
	MUST(!ibv_req_notify_cq(b->cq, 0));
	note_cq_event("armed after a completion", b, SILENCE_MS);
	deliver(a, b, 0);
	note_cq_event("armed", b, PATIENCE_MS);
	deliver(a, b, 0);
	note_cq_event("not armed again", b, SILENCE_MS);
}

SCENARIO(notify_solicited)
{
	struct end *a, *b;

	new_pair(&a, &b);
	MUST(!ibv_req_notify_cq(b->cq, 1));
	deliver(a, b, 0);
	note_cq_event("ordinary send", b, SILENCE_MS);
	deliver(a, b, IBV_SEND_SOLICITED);
	note_cq_event("solicited send", b, PATIENCE_MS);
	MUST(!ibv_req_notify_cq(b->cq, 1) && !post_receive(b, 101, 8) && !move(b, IBV_QPS_ERR, IBV_QP_STATE));
	note_cq_event("failed completion", b, PATIENCE_MS);
}

SCENARIO(cq_overrun)
{
	struct end *a = new_end(IBV_QPT_RC), *b = end_on(open_first_device());

	MUST(b->cq = ibv_create_cq(b->context, 1, b, NULL, 0));
	add_qp(b, IBV_QPT_RC);
	join(a, b);
	for (int i = 0; i < b->cq->cqe; i++)
		deliver(a, b, 0);
	note_async_event("full", b, SILENCE_MS);
	MUST(!post_receive(b, 101, 8) && !post(a, request(a, b, IBV_WR_SEND, 8)));
	note_async_event("one more", b, PATIENCE_MS);
}

static struct end *end_with_srq(struct ibv_srq_init_attr *wishes)
{
	struct end *end = end_on(open_first_device());

	*wishes = (struct ibv_srq_init_attr){.attr = {.max_wr = DEPTH, .max_sge = 1}};
	MUST(end->srq = ibv_create_srq(end->pd, wishes));
	add_qp(end, IBV_QPT_RC);
	return end;
}

static int set_limit(struct end *end, uint32_t limit)
{
	return ibv_modify_srq(end->srq, &(struct ibv_srq_attr){.srq_limit = limit}, IBV_SRQ_LIMIT);
}

SCENARIO(srq_limit)
{
	struct ibv_srq_init_attr wishes;
	struct end *a = new_end(IBV_QPT_RC), *b = end_with_srq(&wishes);

	join(a, b);
	MUST(!post_receive(b, 101, 8) && !post_receive(b, 102, 8) && !post_receive(b, 103, 8));
	note_error("limit above the size", set_limit(b, 4 * wishes.attr.max_wr));
	note_error("limit", set_limit(b, 2));
	MUST(!post(a, request(a, b, IBV_WR_SEND, 8)));
	note_completion("first receive", b);
	note_async_event("two left", b, SILENCE_MS);
	MUST(!post(a, request(a, b, IBV_WR_SEND, 8)));
	note_completion("second receive", b);
	note_async_event("one left", b, PATIENCE_MS);
	MUST(!ibv_query_srq(b->srq, &wishes.attr));
	note("limit afterwards", "%u", wishes.attr.srq_limit);
}

SCENARIO(srq_rules)
{
	struct ibv_srq_init_attr wishes;
	struct end *a = new_end(IBV_QPT_RC), *b = end_with_srq(&wishes);

	join(a, b);
	note_filling("full", b, wishes.attr.max_wr, NULL);
	note_error("destroy with a QP", ibv_destroy_srq(b->srq));
	MUST(!move(b, IBV_QPS_ERR, IBV_QP_STATE));
	note_silence("flushed by a QP in error", b);
	note_async_event("event for that QP", b, SILENCE_MS);
	MUST(!ibv_destroy_qp(b->qp));
	note_error("destroy", ibv_destroy_srq(b->srq));
	wishes.attr.max_wr = 0;
	note_made("no entries", ibv_create_srq(b->pd, &wishes));
	wishes.attr.max_wr = INT32_MAX;
	note_made("too large", ibv_create_srq(b->pd, &wishes));
}
