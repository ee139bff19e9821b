/* The device gives nothing that verbs does not promise. */
#include "rig.h"

static const enum ibv_wr_opcode one_sided[] = {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
					       IBV_WR_ATOMIC_FETCH_AND_ADD};

SCENARIO(keys_swapped)
{
	for (size_t i = 0; i < sizeof(one_sided) / sizeof(one_sided[0]); i++) {
		struct end end = loop_back_as(node_open(4096), IBV_QPT_RC);

		post(&end, one_sided[i], 0, 8);
		next_success(&end.node);
		if (argument)
			end.remote.rkey = end.node.mr->lkey;
		else
			end.node.mr->lkey = end.remote.rkey;
		post(&end, one_sided[i], 0, 8);
		enum ibv_wc_status status = next_completion(&end.node).status;
		/* The QP is its own responder, whose failure flushes the request. */
		expect(argument ? status && next_event(&end.node) == IBV_EVENT_QP_ACCESS_ERR
				: status == IBV_WC_LOC_PROT_ERR);
		end_close(&end);
	}
}

SCENARIO(undefined_fields)
{
	struct end end = loop_back_as(node_open(4096), argument ? IBV_QPT_UD : IBV_QPT_RC);

	memset(end.node.memory, 0, 4096);
	post_receive(&end, 1024, 1024);
	post(&end, IBV_WR_SEND, 0, 8);
	for (int i = 0; i < 2; i++) {
		struct ibv_wc wc = next_success(&end.node);
		bool addressed = argument && wc.wr_id;

		expect(wc.opcode == (wc.wr_id ? IBV_WC_RECV : IBV_WC_SEND) && wc.qp_num == end.qp->qp_num);
		expect(wc.wr_id ? wc.byte_len == (argument ? GRH_BYTES + 8 : 8) : wc.byte_len > MIB);
		expect(!wc.wc_flags && wc.imm_data && wc.pkey_index && wc.vendor_err);
		expect((wc.src_qp == end.qp->qp_num) == addressed &&
		       (wc.slid == end.remote.lid) == addressed);
	}
	expect(!argument || end.node.memory[1024 + GRH_BYTES - 1]);

	post_receive(&end, 1024, 1024);
	expect(ibv_modify_qp(end.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE) == 0);
	struct ibv_wc wc = next_completion(&end.node);
	expect(wc.status == IBV_WC_WR_FLUSH_ERR && wc.wr_id == 1024 && wc.qp_num == end.qp->qp_num);
	expect(!(wc.opcode & IBV_WC_RECV) && wc.byte_len > MIB && wc.wc_flags && !wc.vendor_err);
	end_close(&end);
}
