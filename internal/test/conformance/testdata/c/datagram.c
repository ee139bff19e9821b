/* Unreliable datagrams. */
#include "rig.h"

static struct end *a, *b;

static void new_ends(void)
{
	a = new_end(IBV_QPT_UD);
	b = new_end(IBV_QPT_UD);
	join(a, b);
}

SCENARIO(ud_send)
{
	struct ibv_wc wc;

	new_ends();
	strcpy((char *)a->buffer, "payload");
	MUST(!post_receive(b, 100, GRH_SIZE + MTU_BYTES) &&
	     !post(a, request(a, b, IBV_WR_SEND_WITH_IMM, MTU_BYTES)));
	note_completion("sender", a);
	note_completion("receiver", b);
	note("after the GRH", "%s", b->buffer + GRH_SIZE);
	MUST(!post_receive(b, 101, GRH_SIZE) && !post(a, request(a, b, IBV_WR_SEND, 0)));
	MUST(await_completion(b->cq, &wc, PATIENCE_MS));
	note("empty datagram", "%u bytes, GRH %d, from the sender's QP %d", wc.byte_len,
	     !!(wc.wc_flags & IBV_WC_GRH), wc.src_qp == a->qp->qp_num);
}

/* Shows whether a datagram arrives by sending a longer one behind it. */
static void note_fate(struct request *first)
{
	MUST(!post_receive(b, 100, BUFFER_SIZE) && !post(a, first) &&
	     !post(a, request(a, b, IBV_WR_SEND, 20)));
	note_completion("sender", a);
	note_completion("first to arrive", b);
}

SCENARIO(ud_wrong_qkey)
{
	new_ends();

	struct request *send = request(a, b, IBV_WR_SEND, 10);
	send->wr.wr.ud.remote_qkey++;
	note_fate(send);
}

SCENARIO(ud_own_qkey)
{
	new_ends();

	struct request *send = request(a, b, IBV_WR_SEND, 10);
	send->wr.wr.ud.remote_qkey = 0x80000000; /* the top bit asks for the QP's own */
	note_fate(send);
}

SCENARIO(ud_no_such_qp)
{
	new_ends();

	struct request *send = request(a, b, IBV_WR_SEND, 10);
	send->wr.wr.ud.remote_qpn = 0xabcdef;
	note_fate(send);
}

SCENARIO(ud_over_mtu)
{
	new_ends();
	MUST(!post_receive(b, 100, BUFFER_SIZE));
	note_error("post", post(a, request(a, b, IBV_WR_SEND, 4097)));
	note_completion("sender", a);
	note_silence("receiver", b);
}

SCENARIO(ud_no_room_for_grh)
{
	new_ends();
	MUST(!post_receive(b, 100, GRH_SIZE + 9) && !post(a, request(a, b, IBV_WR_SEND, 10)));
	note_completion("sender", a);
	note_completion("receiver", b);
}

SCENARIO(ud_no_receive)
{
	new_ends();
	MUST(!post(a, request(a, b, IBV_WR_SEND, 10)));
	note_completion("sender", a);
	note_silence("receiver", b);
	MUST(!post_receive(b, 100, BUFFER_SIZE) && !post(a, request(a, b, IBV_WR_SEND, 20)));
	note_completion("first to arrive", b);
}

SCENARIO(ud_bad_lkey)
{
	new_ends();

	struct request *send = request(a, b, IBV_WR_SEND, 10);
	send->sge[0].lkey ^= 0x55;
	MUST(!post(a, send));
	note_completion("sender", a);
	note_silence("nothing more", a);
	note_state("state", a);
}
