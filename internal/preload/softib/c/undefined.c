/* What verbs leaves undefined gets a value that misleads, so that no program comes to rely on it. */
#include "objects.h"

static bool has_length(enum ibv_wc_opcode opcode)
{
	return opcode != IBV_WC_SEND && opcode != IBV_WC_RDMA_WRITE;
}

struct ibv_wc wc_poisoned(const struct ibv_wc *wc, enum ibv_qp_type type)
{
	bool receive = wc->opcode & IBV_WC_RECV;
	struct ibv_wc told;

	memset(&told, UNDEFINED_BYTE, sizeof(told));
	told.wr_id = wc->wr_id;
	told.status = wc->status;
	told.qp_num = wc->qp_num;
	if (wc->status) {
		told.vendor_err = wc->vendor_err;
		/* Programs test this bit, so it is the wrong one. */
		told.opcode = receive ? told.opcode & ~IBV_WC_RECV : told.opcode | IBV_WC_RECV;
		return told;
	}
	told.opcode = wc->opcode;
	told.wc_flags = wc->wc_flags;
	if (has_length(wc->opcode))
		told.byte_len = wc->byte_len;
	if (receive && wc->wc_flags & IBV_WC_WITH_IMM)
		told.imm_data = wc->imm_data;
	if (receive && is_datagram(type)) {
		told.src_qp = wc->src_qp;
		told.slid = wc->slid;
		told.sl = wc->sl;
		told.dlid_path_bits = wc->dlid_path_bits;
	}
	return told;
}
