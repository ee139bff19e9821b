/* Send queues: checking, queueing and completing work requests. */
#include "objects.h"

#define KNOWN_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_INLINE)
#define USE_OWN_QKEY 0x80000000u

static const struct {
	enum packet_kind kind;
	enum ibv_wc_opcode completion;
} operations[] = {
	[IBV_WR_RDMA_WRITE] = {PACKET_WRITE, IBV_WC_RDMA_WRITE},
	[IBV_WR_RDMA_WRITE_WITH_IMM] = {PACKET_WRITE, IBV_WC_RDMA_WRITE},
	[IBV_WR_SEND] = {PACKET_SEND, IBV_WC_SEND},
	[IBV_WR_SEND_WITH_IMM] = {PACKET_SEND, IBV_WC_SEND},
	[IBV_WR_RDMA_READ] = {PACKET_READ, IBV_WC_RDMA_READ},
	[IBV_WR_ATOMIC_CMP_AND_SWP] = {PACKET_COMPARE_SWAP, IBV_WC_COMP_SWAP},
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = {PACKET_FETCH_ADD, IBV_WC_FETCH_ADD},
};

inline uint64_t opcodes_of(enum ibv_qp_type type)
{
	const uint64_t sends = WITH(SEND) | WITH(SEND_WITH_IMM);
	const uint64_t writes = WITH(RDMA_WRITE) | WITH(RDMA_WRITE_WITH_IMM);
	const uint64_t atomics = WITH(ATOMIC_CMP_AND_SWP) | WITH(ATOMIC_FETCH_AND_ADD);

	if (is_datagram(type))
		return sends;
	if (type == IBV_QPT_UC)
		return sends | writes;
	return sends | writes | WITH(RDMA_READ) | (sib.profile.atomics ? atomics : 0);
}

inline int wqe_new(struct qp *qp, enum ibv_wr_opcode opcode, uint32_t earlier, struct wqe **made)
{
	struct send_queue *queue = &qp->sends;
	const struct ibv_qp_cap *cap = &qp->attr.cap;
	struct wqe *wqe = queue->spare;

	if (!qp->send_cq || (qp->attr.qp_state < IBV_QPS_RTS && sib.profile.driver != SIB_MLX4))
		return EINVAL;
	if (opcode > IBV_WR_ATOMIC_FETCH_AND_ADD || !(opcodes_of(qp->type) & 1 << opcode))
		return EINVAL;
	if (queue->posted - queue->polled + earlier >= cap->max_send_wr)
		return ENOMEM;
	if (wqe)
		queue->spare = wqe->next;
	else if (!(wqe = malloc(sizeof(*wqe) +
				MAX(cap->max_send_sge * sizeof(struct ibv_sge), cap->max_inline_data))))
		return ENOMEM;
	*wqe = (struct wqe){.opcode = opcode};
	*made = wqe;
	return 0;
}

void wqe_free(struct qp *qp, struct wqe *wqe)
{
	wqe->next = qp->sends.spare;
	qp->sends.spare = wqe;
}

int wqe_set_sges(struct qp *qp, struct wqe *wqe, const struct ibv_sge *sges, size_t count)
{
	uint64_t length = 0;

	if (count > qp->attr.cap.max_send_sge)
		return EINVAL;
	for (size_t i = 0; i < count; i++) {
		wqe->sges[i] = sges[i];
		length += sges[i].length;
	}
	wqe->flags &= ~IBV_SEND_INLINE;
	wqe->sge_count = count;
	wqe->length = MIN(length, UINT32_MAX); /* which is still too long to send */
	return 0;
}

int wqe_add_inline(struct qp *qp, struct wqe *wqe, const void *data, size_t length)
{
	if (length > qp->attr.cap.max_inline_data - wqe->length || brings_data_back(wqe->opcode))
		return EINVAL;
	if (length)
		memcpy((char *)wqe->sges + wqe->length, data, length);
	wqe->flags |= IBV_SEND_INLINE;
	wqe->length += length;
	return 0;
}

int wqe_set_destination(struct qp *qp, struct wqe *wqe, struct ibv_ah *handle, uint32_t number, uint32_t qkey)
{
	struct ah *ah = ah_of(handle);

	if (!ah || (sib.profile.driver == SIB_EFA && !efa_takes_send(qp, wqe->flags)))
		return EINVAL;
	if (ah->pd != qp->pd)
		wqe->status = IBV_WC_LOC_QP_OP_ERR;
	wqe->address = ah->address;
	wqe->number = number;
	wqe->key = qkey & USE_OWN_QKEY ? qp->attr.qkey : qkey;
	return 0;
}

static int set_data(struct qp *qp, struct wqe *wqe, const struct ibv_send_wr *wr)
{
	int error = 0;

	/* Hardware ignores the inline flag on an operation that sends no data. */
	if (!(wr->send_flags & IBV_SEND_INLINE) || brings_data_back(wr->opcode))
		return wqe_set_sges(qp, wqe, wr->sg_list, wr->num_sge);
	if ((uint32_t)wr->num_sge > qp->attr.cap.max_send_sge)
		return EINVAL;
	for (int i = 0; i < wr->num_sge && !error; i++)
		error = wqe_add_inline(qp, wqe, (void *)(uintptr_t)wr->sg_list[i].addr,
				       wr->sg_list[i].length);
	return error;
}

static int fill(struct qp *qp, struct wqe *wqe, const struct ibv_send_wr *wr)
{
	wqe->wr_id = wr->wr_id;
	wqe->flags = wr->send_flags;
	if (wr->send_flags & ~KNOWN_FLAGS || set_data(qp, wqe, wr))
		return EINVAL;
	if (has_immediate(wr->opcode))
		wqe->immediate = wr->imm_data;
	if (is_datagram(qp->type))
		return wqe_set_destination(qp, wqe, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
					   wr->wr.ud.remote_qkey);
	if (qp->type == IBV_QPT_XRC_SEND)
		wqe->number = wr->qp_type.xrc.remote_srqn;
	if (is_atomic(wr->opcode)) {
		wqe->remote_address = wr->wr.atomic.remote_addr;
		wqe->key = wr->wr.atomic.rkey;
		wqe->operands = (struct operands){wr->wr.atomic.compare_add, wr->wr.atomic.swap};
	} else if (operations[wr->opcode].kind != PACKET_SEND) {
		wqe->remote_address = wr->wr.rdma.remote_addr;
		wqe->key = wr->wr.rdma.rkey;
	}
	return 0;
}

static void take_psn(struct qp *qp, struct wqe *wqe)
{
	wqe->psn = qp->attr.sq_psn;
	qp->attr.sq_psn =
		psn_after(wqe->psn, wqe->length, is_datagram(qp->type) ? IBV_MTU_4096 : qp->attr.path_mtu);
}

void send_renumber(struct qp *qp)
{
	for (struct wqe *wqe = qp->sends.first; wqe; wqe = wqe->next)
		take_psn(qp, wqe);
}

void send_enqueue(struct qp *qp, struct wqe *wqe)
{
	struct send_queue *queue = &qp->sends;

	wqe->next = NULL;
	take_psn(qp, wqe);
	*(queue->first ? &queue->last->next : &queue->first) = wqe;
	queue->last = wqe;
	if (!queue->unsent)
		queue->unsent = wqe;
	queue->posted++;
}

static int check_as_driver(const struct qp *qp, const struct ibv_send_wr *wr)
{
	if (sib.profile.driver == SIB_IWARP)
		return has_immediate(wr->opcode) || (wr->opcode == IBV_WR_RDMA_READ && wr->num_sge > 1)
			       ? EINVAL
			       : 0;
	if (sib.profile.driver == SIB_MLX5 && !qp->was_ready)
		return ENOMEM;
	return is_mellanox() && wr->num_sge > (int)qp->attr.cap.max_send_sge ? ENOMEM : 0;
}

static int post_one(struct qp *qp, const struct ibv_send_wr *wr)
{
	struct wqe *wqe;
	int error = sib.profile.driver ? check_as_driver(qp, wr) : 0;

	if (error || (error = wqe_new(qp, wr->opcode, 0, &wqe)))
		return error;
	error = fill(qp, wqe, wr);
	(error ? wqe_free : send_enqueue)(qp, wqe);
	return error;
}

int post_send(struct ibv_qp *handle, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	int error = 0;

	sib_lock();
	struct qp *qp = qp_of(handle);
	while (wr && !(error = qp ? post_one(qp, wr) : EINVAL))
		wr = wr->next;
	if (error)
		*bad = wr;
	if (qp)
		doorbell_ring(qp);
	return finish_post(error);
}

void send_run(struct qp *qp)
{
	if (qp->attr.qp_state == IBV_QPS_ERR || qp->attr.qp_state == IBV_QPS_SQE)
		send_flush(qp);
	else if (qp->sends.unsent && qp->was_ready)
		(qp->type == IBV_QPT_UD ? datagram_run : qp->type == QPT_SRD ? srd_run : requester_run)(qp);
	send_note_drained(qp);
}

inline void send_note_drained(struct qp *qp)
{
	if (qp->attr.sq_draining && qp->sends.first == qp->sends.unsent && !qp->requester.started &&
	    !qp->srd.count) {
		qp->attr.sq_draining = 0;
		if (qp->attr.en_sqd_async_notify)
			raise_event(&qp->object, IBV_EVENT_SQ_DRAINED);
	}
}

bool wqe_gather(const struct qp *qp, const struct wqe *wqe, uint32_t offset, void *to, uint32_t size)
{
	if (!(wqe->flags & IBV_SEND_INLINE))
		return memory_gather(qp->pd, wqe->sges, offset, to, size);
	memcpy(to, (const char *)wqe->sges + offset, size);
	return true;
}

struct packet wqe_header(const struct qp *qp, const struct wqe *wqe)
{
	return (struct packet){
		.kind = operations[wqe->opcode].kind,
		.flags = (has_immediate(wqe->opcode) ? PACKET_IMMEDIATE : 0) |
			 (wqe->flags & IBV_SEND_SOLICITED ? PACKET_SOLICITED : 0),
		.source_lid = sib.lid,
		.pkey_index = qp->attr.pkey_index,
		.source_qpn = qp->number,
		.psn = wqe->psn,
		.length = wqe->length,
		.immediate = wqe->immediate,
		.key = wqe->key,
	};
}

inline void send_complete(struct qp *qp, enum ibv_wc_status status)
{
	struct send_queue *queue = &qp->sends;
	struct wqe *wqe = queue->first;

	queue->first = wqe->next;
	if (queue->unsent == wqe)
		queue->unsent = wqe->next;
	send_finish(qp, wqe, status);
}

void send_finish(struct qp *qp, struct wqe *wqe, enum ibv_wc_status status)
{
	struct send_queue *queue = &qp->sends;

	queue->done++;
	if (status || qp->signal_all || wqe->flags & IBV_SEND_SIGNALED) {
		struct cqe cqe = {
			.wc.wr_id = wqe->wr_id,
			.wc.status = status,
			.wc.opcode = operations[wqe->opcode].completion,
			.wc.byte_len = wqe->length,
			.wc.qp_num = qp->number,
			.wc.wc_flags = has_immediate(wqe->opcode) && !sib.profile.no_sender_flags
					       ? IBV_WC_WITH_IMM
					       : 0,
			.sender = qp,
			.sends_done = queue->done,
		};

		cq_add(qp->send_cq, qp, &cqe, false);
	}
	wqe_free(qp, wqe);
}

void send_stop(struct qp *qp)
{
	qp_set_state(qp, IBV_QPS_SQE);
	requester_rewind(qp);
	send_flush(qp);
}

void send_flush(struct qp *qp)
{
	while (qp->sends.first)
		send_complete(qp, IBV_WC_WR_FLUSH_ERR);
}

static void free_chain(struct wqe *wqe)
{
	for (struct wqe *next; wqe; wqe = next) {
		next = wqe->next;
		free(wqe);
	}
}

void send_clear(struct qp *qp)
{
	free_chain(qp->sends.first);
	free_chain(qp->sends.spare);
	qp->sends = (struct send_queue){0};
}
