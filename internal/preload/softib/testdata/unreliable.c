/* UC: what it carries, and what it loses in silence. */
#include "rig.h"

#define LARGE (2 * MIB)

static enum ibv_qp_state state_of(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	expect(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init) == 0);
	return attr.qp_state;
}

static void take_write_and_send(struct peer parent, int length)
{
	struct end end = end_open(IBV_QPT_UC, 2 * length, parent);

	post_receive(&end, 0, 0);
	post_receive(&end, length, length);
	meet(parent);
	struct ibv_wc wc = next_success(&end.node);
	expect(wc.opcode == IBV_WC_RECV_RDMA_WITH_IMM && wc.byte_len == (uint32_t)length);
	wc = next_success(&end.node);
	expect(wc.opcode == IBV_WC_RECV && wc.byte_len == (uint32_t)length);
	expect(is_filled(end.node.memory, 2 * length, 1));
	end_close(&end);
}

SCENARIO(uc_carries)
{
	struct peer child = spawn(take_write_and_send, argument);
	struct end end = end_open(IBV_QPT_UC, 2 * argument, child);

	fill(end.node.memory, 2 * argument, 1);
	meet(child);
	post(&end, IBV_WR_RDMA_WRITE_WITH_IMM, 0, argument);
	post(&end, IBV_WR_SEND, argument, argument);
	expect(next_success(&end.node).opcode == IBV_WC_RDMA_WRITE &&
	       next_success(&end.node).opcode == IBV_WC_SEND);
	await_success(child);
	end_close(&end);
}

SCENARIO(uc_refuses)
{
	struct end end = loop_back_as(node_open(8), IBV_QPT_UC);
	struct ibv_qp_attr attr = {.min_rnr_timer = 1};

	expect(try_post(&end, IBV_WR_RDMA_READ, 0, 8) == EINVAL);
	expect(try_post(&end, IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 8) == EINVAL);
	expect(ibv_modify_qp(end.qp, &attr, IBV_QP_MIN_RNR_TIMER) == EINVAL);
	end_close(&end);
}

/* A send that finds no receive, and a write with a bad key, harm neither end nor the next message. */
SCENARIO(uc_loses)
{
	struct end end = loop_back_as(node_open(64), IBV_QPT_UC);

	memcpy(end.node.memory, "ab", 2);
	post(&end, IBV_WR_SEND, 0, 1);
	post_receive(&end, 32, 1);
	end.remote.rkey++;
	post(&end, IBV_WR_RDMA_WRITE_WITH_IMM, 0, 1);
	post(&end, IBV_WR_SEND, 1, 1);
	for (int i = 0; i < 3; i++)
		expect(!(next_success(&end.node).opcode & IBV_WC_RECV));
	expect(next_success(&end.node).opcode == IBV_WC_RECV && end.node.memory[32] == 'b');
	expect(state_of(end.qp) == IBV_QPS_RTS);
	end_close(&end);
}

SCENARIO(uc_local_error)
{
	struct end end = loop_back_as(node_open(8), IBV_QPT_UC);

	post_receive(&end, 4, 4);
	post(&end, IBV_WR_SEND, 0, 9);
	post(&end, IBV_WR_SEND, 0, 1);
	expect(next_completion(&end.node).status == IBV_WC_LOC_PROT_ERR);
	expect(next_completion(&end.node).status == IBV_WC_WR_FLUSH_ERR && state_of(end.qp) == IBV_QPS_SQE);
	expect(ibv_modify_qp(end.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS}, IBV_QP_STATE) == 0);
	post(&end, IBV_WR_SEND, 0, 2);
	expect(next_success(&end.node).opcode == IBV_WC_SEND && next_success(&end.node).byte_len == 2);
	end_close(&end);
}

static void wait_for_ever(struct peer parent, int bytes)
{
	end_open(IBV_QPT_UC, bytes, parent);
	pause();
}

SCENARIO(uc_needs_no_peer)
{
	struct peer child = spawn(wait_for_ever, LARGE);
	struct end end = end_open(IBV_QPT_UC, LARGE, child);

	freeze(child);
	post(&end, IBV_WR_RDMA_WRITE, 0, 8);
	next_success(&end.node);
	murder(child);
	post(&end, IBV_WR_RDMA_WRITE, 0, LARGE); /* more than a ring holds */
	next_success(&end.node);
	end_close(&end);
}
