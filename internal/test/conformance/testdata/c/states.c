/* QP states: masks, bad values, posting in the wrong state, full queues and flushing. */
#include "rig.h"

/* Leaves out each required bit in turn, then takes the step. */
static void try_without_each_bit(struct end *end, enum ibv_qp_state state, int mask)
{
	for (int bit = IBV_QP_STATE << 1; bit <= mask; bit <<= 1) {
		char name[64];

		if (!(mask & bit))
			continue;
		snprintf(name, sizeof(name), "%s without %#x", state_name(state), bit);
		note_error(name, move(end, state, mask & ~bit));
	}
	note_error(state_name(state), move(end, state, mask));
}

SCENARIO(missing_mask_bit)
{
	struct end *end = new_end(IBV_QPT_RC);

	try_without_each_bit(end, IBV_QPS_INIT, RC_INIT_MASK);
	try_without_each_bit(end, IBV_QPS_RTR, RC_RTR_MASK);
	try_without_each_bit(end, IBV_QPS_RTS, RC_RTS_MASK);
}

/* Tries a step with one field wrong, on a fresh QP that has taken the steps before it. */
#define TRY_VALUE(name, state, field, value)                                                                 \
	do {                                                                                                 \
		struct end *end = end_before(state);                                                         \
		end->attr.field = (value);                                                                   \
		note_error(name, move(end, state, step_masks[state]));                                       \
	} while (0)

static const int step_masks[] = {
	[IBV_QPS_INIT] = RC_INIT_MASK, [IBV_QPS_RTR] = RC_RTR_MASK, [IBV_QPS_RTS] = RC_RTS_MASK};

static struct end *end_before(enum ibv_qp_state state)
{
	struct end *end = new_end(IBV_QPT_RC);

	for (enum ibv_qp_state step = IBV_QPS_INIT; step < state; step++)
		MUST(!move(end, step, step_masks[step]));
	return end;
}

SCENARIO(bad_attribute)
{
	TRY_VALUE("port", IBV_QPS_INIT, port_num, 2);
	TRY_VALUE("P_Key index", IBV_QPS_INIT, pkey_index, 999);
	TRY_VALUE("MTU", IBV_QPS_RTR, path_mtu, IBV_MTU_4096 + 1);
	TRY_VALUE("port of the path", IBV_QPS_RTR, ah_attr.port_num, 2);
	TRY_VALUE("source GID", IBV_QPS_RTR, ah_attr.grh.sgid_index, 200);
	TRY_VALUE("responder resources", IBV_QPS_RTR, max_dest_rd_atomic, 255);
	TRY_VALUE("PSN over 24 bits", IBV_QPS_RTR, rq_psn, 1 << 24);
	TRY_VALUE("initiator depth", IBV_QPS_RTS, max_rd_atomic, 255);
	TRY_VALUE("timeout", IBV_QPS_RTS, timeout, 32);
}

SCENARIO(wrong_state)
{
	for (enum ibv_qp_state state = IBV_QPS_RESET; state <= IBV_QPS_RTR; state++) {
		struct end *end = end_before(state + 1);
		char name[64];

		snprintf(name, sizeof(name), "receive in %s", state_name(state));
		note_error(name, post_receive(end, 0, 8));
		snprintf(name, sizeof(name), "send in %s", state_name(state));
		note_error(name, post(end, request(end, end, IBV_WR_SEND, 8)));
	}
}

SCENARIO(bad_request)
{
	struct end *a, *b;

	new_pair(&a, &b);

	struct request *wide = request(a, b, IBV_WR_RDMA_WRITE, 1);
	struct ibv_sge many[64] = {0};
	wide->wr.sg_list = many;
	wide->wr.num_sge = (int)a->cap.max_send_sge + 1;
	note_error("too many send segments", post(a, wide));

	struct ibv_recv_wr *bad, receive = {.sg_list = many, .num_sge = (int)a->cap.max_recv_sge + 1};
	note_error("too many receive segments", ibv_post_recv(a->qp, &receive, &bad));

	struct request *large = request(a, b, IBV_WR_RDMA_WRITE, a->cap.max_inline_data + 1);
	large->wr.send_flags |= IBV_SEND_INLINE;
	note_error("too much inline", post(a, large));

	struct request *first = request(a, b, IBV_WR_RDMA_WRITE, 8);
	struct ibv_send_wr *refused = NULL;
	first->wr.next = &wide->wr;
	note_error("list with a bad second", ibv_post_send(a->qp, &first->wr, &refused));
	note("refused", "#%lu", refused ? refused->wr_id : 0);
	note_completion("first of the list", a);
	note_state("state", a);
}

SCENARIO(full_queue)
{
	struct end *a, *b;

	new_pair(&a, &b);
	note_filling("receives", a, a->cap.max_recv_wr, NULL);
	/* The peer has no receives, so these stay in the queue. */
	note_filling("sends", a, a->cap.max_send_wr, request(a, b, IBV_WR_SEND, 8));
}

SCENARIO(flush)
{
	struct end *a, *b;

	new_pair(&a, &b);
	for (int i = 0; i < 3; i++) {
		struct request *send = request(a, b, IBV_WR_SEND, 8);

		send->wr.send_flags = i == 1 ? 0 : IBV_SEND_SIGNALED;
		MUST(!post(a, send));
	}
	MUST(!move(a, IBV_QPS_ERR, IBV_QP_STATE));
	note_completion("send 1", a);
	note_completion("send 2, unsignalled", a);
	note_completion("send 3", a);
	note_error("post a send afterwards", post(a, request(a, b, IBV_WR_SEND, 8)));
	note_completion("that send", a);
}

SCENARIO(flush_receives)
{
	struct end *end = end_before(IBV_QPS_RTR);

	MUST(!post_receive(end, 1, 8) && !post_receive(end, 2, 8));
	MUST(!move(end, IBV_QPS_ERR, IBV_QP_STATE));
	note_completion("receive 1", end);
	note_completion("receive 2", end);
	note_error("post a receive afterwards", post_receive(end, 3, 8));
	note_silence("that receive", end);
}

SCENARIO(reset)
{
	struct end *a, *b;

	new_pair(&a, &b);
	MUST(!post_receive(b, 1, 8));
	MUST(!move(a, IBV_QPS_RESET, IBV_QP_STATE) && !move(b, IBV_QPS_RESET, IBV_QP_STATE));
	note_silence("discarded receive", b);
	join(a, b);
	MUST(!post_receive(b, 2, 8) && !post(a, request(a, b, IBV_WR_SEND, 8)));
	note_completion("receive after reconnecting", b);
}
