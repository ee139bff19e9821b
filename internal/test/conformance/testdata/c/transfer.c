/* Transfers on a reliable connection that succeed. */
#include "rig.h"

static void fill(struct end *end, uint8_t seed)
{
	for (size_t i = 0; i < BUFFER_SIZE; i++)
		end->buffer[i] = (uint8_t)(seed + i * 7 + i / 251);
}

/* A checksum of the whole buffer, so that a byte too many shows as well as a byte too few. */
static void note_buffer(const char *name, struct end *end)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < BUFFER_SIZE; i++)
		sum = sum * 31 + end->buffer[i];
	note(name, "%08x", sum);
}

static void transfer(enum ibv_wr_opcode opcode, uint32_t length, bool consumes_receive)
{
	struct end *a, *b;

	new_pair(&a, &b);
	fill(a, 1);
	fill(b, 2);
	MUST(!post_receive(b, 100, BUFFER_SIZE));

	struct request *work = request(a, b, opcode, length);
	work->wr.num_sge = length > 0;
	MUST(!post(a, work));
	note_completion("requester", a);
	if (consumes_receive)
		note_completion("responder", b);
	note_buffer("requester's memory", a);
	note_buffer("responder's memory", b);
}

#define TRANSFER(name, opcode, length, consumes_receive)                                                     \
	SCENARIO(name)                                                                                       \
	{                                                                                                    \
		transfer(opcode, length, consumes_receive);                                                  \
	}

TRANSFER(send_packets, IBV_WR_SEND, 3 * MTU_BYTES + 1, true)
TRANSFER(send_immediate, IBV_WR_SEND_WITH_IMM, 5, true)
TRANSFER(send_nothing, IBV_WR_SEND, 0, true)
TRANSFER(write_packets, IBV_WR_RDMA_WRITE, 3 * MTU_BYTES + 1, false)
TRANSFER(write_immediate, IBV_WR_RDMA_WRITE_WITH_IMM, 3 * MTU_BYTES + 1, true)
TRANSFER(write_immediate_alone, IBV_WR_RDMA_WRITE_WITH_IMM, 0, true)
TRANSFER(read_packets, IBV_WR_RDMA_READ, 3 * MTU_BYTES + 1, false)

SCENARIO(scatter_gather)
{
	struct end *a, *b;

	new_pair(&a, &b);
	fill(a, 3);

	struct ibv_sge pieces[] = {{(uintptr_t)b->buffer + 4000, 7, b->mr->lkey},
				   {(uintptr_t)b->buffer + 1, 3000, b->mr->lkey}};
	struct ibv_recv_wr *bad, receive = {.sg_list = pieces, .num_sge = COUNT(pieces)};
	struct request *send = request(a, b, IBV_WR_SEND, 1100);
	send->sge[0].addr += 5000;
	send->wr.num_sge = 2;
	MUST(!ibv_post_recv(b->qp, &receive, &bad) && !post(a, send));
	note_completion("responder", b);
	note_buffer("memory", b);
}

SCENARIO(inline_data)
{
	struct end *a, *b;
	char text[] = "unregistered";

	new_pair(&a, &b);

	struct request *send = request(a, b, IBV_WR_SEND, sizeof(text));
	send->sge[0] = (struct ibv_sge){(uintptr_t)text, sizeof(text), 0};
	send->wr.send_flags |= IBV_SEND_INLINE;
	MUST(!post(a, send));
	explicit_bzero(text, sizeof(text));
	MUST(!post_receive(b, 100, BUFFER_SIZE));
	note_completion("responder", b);
	note("text", "%s", b->buffer);
}

SCENARIO(empty_write_with_bad_key)
{
	struct end *a, *b;

	new_pair(&a, &b);

	struct request *write = request(a, b, IBV_WR_RDMA_WRITE, 0);
	write->wr.num_sge = 0;
	write->wr.wr.rdma.rkey ^= 0x55;
	MUST(!post(a, write));
	note_completion("requester", a);
}

static void atomic(const char *name, enum ibv_wr_opcode opcode, uint64_t word, uint64_t operand)
{
	struct end *a, *b;

	new_pair(&a, &b);
	memcpy(b->buffer, &word, sizeof(word));

	struct request *work = request(a, b, opcode, sizeof(word));
	struct ibv_wc wc;
	work->wr.wr.atomic.compare_add = operand;
	work->wr.wr.atomic.swap = 0xfedcba9876543210;
	MUST(!post(a, work) && await_completion(a->cq, &wc, PATIENCE_MS));
	note(name, "%s, opcode %d, %u bytes, fetched %lx, left %lx", ibv_wc_status_str(wc.status), wc.opcode,
	     wc.byte_len, *(uint64_t *)a->buffer, *(uint64_t *)b->buffer);
}

SCENARIO(atomics)
{
	atomic("swap", IBV_WR_ATOMIC_CMP_AND_SWP, 0x0102030405060708, 0x0102030405060708);
	atomic("miss in the top byte", IBV_WR_ATOMIC_CMP_AND_SWP, 0x0102030405060708, 0x0002030405060708);
	atomic("add with carry", IBV_WR_ATOMIC_FETCH_AND_ADD, 0xffffffff, 1);
	atomic("add with wrap", IBV_WR_ATOMIC_FETCH_AND_ADD, 5, UINT64_MAX);
}

SCENARIO(order)
{
	struct end *a, *b;

	new_pair(&a, &b);

	struct request *unsignalled = request(a, b, IBV_WR_RDMA_WRITE, 8);
	unsignalled->wr.send_flags = 0;
	MUST(!post(a, unsignalled) && !post(a, request(a, b, IBV_WR_RDMA_READ, BUFFER_SIZE)));
	MUST(!post(a, request(a, b, IBV_WR_SEND, 8)) && !post(a, request(a, b, IBV_WR_RDMA_WRITE, 8)));
	note_completion("first", a);
	note_silence("while the send has no receive", a);
	MUST(!post_receive(b, 100, 8));
	note_completion("second", a);
	note_completion("third", a);
}
