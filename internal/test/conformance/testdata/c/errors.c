/* Transfers on a reliable connection that fail, and what each side then sees. */
#include "rig.h"

static struct end *a, *b;

static void new_ends(void)
{
	a = new_end(IBV_QPT_RC);
	b = new_end(IBV_QPT_RC);
}

static bool is_untouched(struct end *end)
{
	return end->buffer[0] == 0 && memcmp(end->buffer, end->buffer + 1, BUFFER_SIZE - 1) == 0;
}

/* Posts the bad request and, in the same call, a good one behind it. */
static void note_failure(struct request *bad)
{
	bad->wr.next = &request(a, b, IBV_WR_RDMA_WRITE, 8)->wr;
	memset(a->buffer, 0xaa, BUFFER_SIZE);
	note_error("post", post(a, bad));
	note_completion("requester", a);
	note_completion("next request", a);
	note_state("requester's state", a);
}

static void note_refusal(struct request *bad)
{
	note_failure(bad);
	note("target", is_untouched(b) ? "untouched" : "changed");
}

static struct ibv_mr *region(struct end *end, struct ibv_pd *pd, int access)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, end->buffer, BUFFER_SIZE, access);

	MUST(mr);
	return mr;
}

static struct request *good(enum ibv_wr_opcode opcode)
{
	new_pair(&a, &b);
	return request(a, b, opcode, 8);
}

/* Defines a scenario in which one statement spoils a good request, named work. */
#define SPOILED(name, opcode, statement)                                                                     \
	SCENARIO(name)                                                                                       \
	{                                                                                                    \
		struct request *work = good(opcode);                                                         \
		statement;                                                                                   \
		note_refusal(work);                                                                          \
	}

#define WITHOUT(right) region(b, b->pd, FULL_ACCESS & ~(right))->rkey

SPOILED(write_bad_rkey, IBV_WR_RDMA_WRITE, work->wr.wr.rdma.rkey ^= 0x55)
SPOILED(write_stale_rkey, IBV_WR_RDMA_WRITE, MUST(!ibv_dereg_mr(b->mr));
	b->mr = region(b, b->pd, FULL_ACCESS))
SPOILED(write_past_end, IBV_WR_RDMA_WRITE, work->wr.wr.rdma.remote_addr += BUFFER_SIZE - 7)
SPOILED(write_before_start, IBV_WR_RDMA_WRITE, work->wr.wr.rdma.remote_addr -= 1)
SPOILED(write_no_right, IBV_WR_RDMA_WRITE, work->wr.wr.rdma.rkey = WITHOUT(IBV_ACCESS_REMOTE_WRITE))
SPOILED(write_other_pd, IBV_WR_RDMA_WRITE,
	work->wr.wr.rdma.rkey = region(b, ibv_alloc_pd(b->context), FULL_ACCESS)->rkey)
SPOILED(write_bad_lkey, IBV_WR_RDMA_WRITE, work->sge[0].lkey ^= 0x55)
SPOILED(write_past_local_end, IBV_WR_RDMA_WRITE, work->sge[0].addr += BUFFER_SIZE - 7)
SPOILED(write_other_local_pd, IBV_WR_RDMA_WRITE,
	work->sge[0].lkey = region(a, ibv_alloc_pd(a->context), FULL_ACCESS)->lkey)
SPOILED(read_bad_rkey, IBV_WR_RDMA_READ, work->wr.wr.rdma.rkey ^= 0x55)
SPOILED(read_past_end, IBV_WR_RDMA_READ, work->wr.wr.rdma.remote_addr += BUFFER_SIZE - 7)
SPOILED(read_no_right, IBV_WR_RDMA_READ, work->wr.wr.rdma.rkey = WITHOUT(IBV_ACCESS_REMOTE_READ))
SPOILED(atomic_bad_rkey, IBV_WR_ATOMIC_FETCH_AND_ADD, work->wr.wr.atomic.rkey ^= 0x55)
SPOILED(atomic_no_right, IBV_WR_ATOMIC_FETCH_AND_ADD,
	work->wr.wr.atomic.rkey = WITHOUT(IBV_ACCESS_REMOTE_ATOMIC))

SCENARIO(atomic_misaligned)
{
	struct request *work = good(IBV_WR_ATOMIC_FETCH_AND_ADD);
	work->wr.wr.atomic.remote_addr += 4;
	work->wr.wr.atomic.compare_add = 1;

	int error = post(a, work);
	note_error("post", error);
	if (!error)
		note_completion("requester", a);
	note("target", is_untouched(b) ? "untouched" : "changed");
}

/* The request behind a read may reach the target before the read fails, so the target is not noted. */
SCENARIO(read_into_read_only)
{
	struct request *work = good(IBV_WR_RDMA_READ);

	work->sge[0].lkey = region(a, a->pd, 0)->lkey;
	note_failure(work);
}

SCENARIO(write_refused_by_qp)
{
	new_ends();
	b->attr.qp_access_flags = IBV_ACCESS_REMOTE_READ;
	join(a, b);
	note_refusal(request(a, b, IBV_WR_RDMA_WRITE, 8));
}

SCENARIO(read_without_resources)
{
	new_ends();
	b->attr.max_dest_rd_atomic = 0;
	join(a, b);
	note_refusal(request(a, b, IBV_WR_RDMA_READ, 8));
}

SCENARIO(responder_after_bad_rkey)
{
	struct request *work = good(IBV_WR_RDMA_WRITE);
	struct ibv_wc wc;

	work->wr.wr.rdma.rkey ^= 0x55;
	MUST(!post(a, work) && await_completion(a->cq, &wc, PATIENCE_MS));
	note_async_event("event", b, PATIENCE_MS / 2);
	note_state("state", b);
}

static void note_failed_receive(struct request *send)
{
	MUST(!post_receive(b, 101, BUFFER_SIZE));
	note_failure(send);
	note_completion("responder", b);
	note_completion("next receive", b);
	note_state("responder's state", b);
}

SCENARIO(short_receive)
{
	struct request *send = good(IBV_WR_SEND);

	MUST(!post_receive(b, 100, 7));
	note_failed_receive(send);
}

SCENARIO(receive_into_deregistered)
{
	struct request *send = good(IBV_WR_SEND);

	MUST(!post_receive(b, 100, 8));
	note_error("deregister", ibv_dereg_mr(b->mr));
	b->mr = region(b, b->pd, FULL_ACCESS);
	note_failed_receive(send);
}

SCENARIO(receiver_not_ready)
{
	new_ends();
	a->attr.rnr_retry = 2;
	join(a, b);
	note_refusal(request(a, b, IBV_WR_SEND, 8));
	note_state("responder's state", b);
}

static void join_impatiently(void)
{
	a->attr.timeout = 10;
	a->attr.retry_cnt = 1;
	join(a, b);
}

SCENARIO(peer_in_error)
{
	new_ends();
	join_impatiently();
	MUST(!move(b, IBV_QPS_ERR, IBV_QP_STATE));
	note_refusal(request(a, b, IBV_WR_RDMA_WRITE, 8));
}

SCENARIO(peer_destroyed)
{
	new_ends();
	join_impatiently();
	MUST(!ibv_destroy_qp(b->qp));
	note_refusal(request(a, b, IBV_WR_RDMA_WRITE, 8));
}

SCENARIO(psn_ahead)
{
	new_ends();
	a->attr.sq_psn = 1000;
	join_impatiently();
	note_refusal(request(a, b, IBV_WR_RDMA_WRITE, 8));
}
