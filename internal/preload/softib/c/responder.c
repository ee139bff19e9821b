/* The receiving half of RC, XRC and UC: checks each request, carries it out, and answers all but UC's. */
#include "objects.h"

/* One packet of a request, with the QP and the receive queue that it is for. */
struct request {
	struct link *link;
	const struct packet *packet;
	struct qp *qp;
	struct receive_queue *queue; /* its protection domain also governs RDMA */
};

/* The QP's own queue, or for XRC the named SRQ's, or NULL. */
static struct receive_queue *queue_for(struct qp *qp, uint32_t srq_number)
{
	if (!qp->xrcd)
		return receives_of(qp);
	struct srq *srq = object_if(number_find(srq_number), KIND_SRQ);
	return srq && xrcd_same(srq->xrcd, qp->xrcd) ? &srq->queue : NULL;
}

static const struct pd *rdma_domain(const struct qp *qp, const struct receive_queue *queue)
{
	return qp->xrcd ? queue->pd : qp->pd;
}

void responder_abandon(struct qp *qp, bool flush)
{
	struct responder *responder = &qp->responder;
	struct receive_queue *queue = responder->rqe && flush ? queue_for(qp, responder->srq_number) : NULL;

	if (queue)
		receive_fail(qp, queue, responder->rqe, IBV_WC_WR_FLUSH_ERR);
	else
		free(responder->rqe);
	responder->rqe = NULL;
	responder->offset = 0;
}

/* Fails the QP over an error that no receive can report. Returns false, as each step does that refuses. */
static bool violation(const struct request *request, enum nak nak)
{
	if (request->qp->type == IBV_QPT_UC)
		return false; /* UC only drops the message. */
	respond_nak(request->link, request->packet, nak, 0);
	raise_event(&request->qp->object, nak == NAK_ACCESS ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_REQ_ERR);
	qp_fail(request->qp);
	return false;
}

static bool bad_receive(const struct request *request, enum ibv_wc_status status, enum nak nak)
{
	struct qp *qp = request->qp;

	respond_nak(request->link, request->packet, nak, 0);
	receive_fail(qp, request->queue, qp->responder.rqe, status);
	qp->responder.rqe = NULL;
	qp_fail(qp);
	return false;
}

static bool take_receive(const struct request *request)
{
	struct qp *qp = request->qp;

	qp->responder.srq_number = request->packet->srq_number;
	qp->responder.rqe = receive_take(request->queue);
	if (!qp->responder.rqe && sib.profile.driver == SIB_IWARP)
		return violation(request, NAK_INVALID_REQUEST);
	if (!qp->responder.rqe)
		respond_nak(request->link, request->packet, NAK_RNR, qp->attr.min_rnr_timer);
	return qp->responder.rqe != NULL;
}

static void complete_receive(const struct request *request)
{
	const struct packet *packet = request->packet;
	struct ibv_wc wc = wc_of(packet);

	if (packet->kind == PACKET_WRITE)
		wc.opcode = IBV_WC_RECV_RDMA_WITH_IMM;
	receive_complete(request->qp, request->queue, request->qp->responder.rqe, &wc,
			 packet->flags & PACKET_SOLICITED);
	request->qp->responder.rqe = NULL;
}

static bool serve_send(const struct request *request)
{
	const struct packet *packet = request->packet;

	if (packet->offset == 0 && !take_receive(request))
		return false;
	const struct rqe *rqe = request->qp->responder.rqe;
	if (packet->length > rqe->length)
		return bad_receive(request, IBV_WC_LOC_LEN_ERR, NAK_INVALID_REQUEST);
	if (!memory_scatter(request->queue->pd, rqe->sges, packet->offset, packet->payload, packet->size))
		return bad_receive(request, IBV_WC_LOC_PROT_ERR, NAK_OPERATION);
	return true;
}

/* Finds the whole target of an RDMA operation. An empty one has no key to check. */
static bool find_target(const struct request *request, uint32_t access, unsigned char **target)
{
	const struct packet *packet = request->packet;
	const struct qp *qp = request->qp;

	if (!(qp->attr.qp_access_flags & access) ||
	    (access != IBV_ACCESS_REMOTE_WRITE && !qp->attr.max_dest_rd_atomic))
		return violation(request, NAK_INVALID_REQUEST);
	*target = memory_remote(rdma_domain(qp, request->queue), packet->key, packet->address, packet->length,
				access);
	return *target || !packet->length || violation(request, NAK_ACCESS);
}

/* Programs watch the end of a buffer to see a write land, so the last word lands last, and whole. */
static void copy_in_order(unsigned char *to, const unsigned char *from, uint32_t size)
{
	uint32_t tail = size >= sizeof(uint64_t) ? sizeof(uint64_t) : 1;

	memcpy(to, from, size - tail);
	sib_fence();
	if (tail == 1)
		to[size - 1] = from[size - 1];
	else
		memcpy(to + size - tail, from + size - tail, sizeof(uint64_t));
}

static bool serve_write(const struct request *request)
{
	const struct packet *packet = request->packet;
	unsigned char *target;

	if (!find_target(request, IBV_ACCESS_REMOTE_WRITE, &target))
		return false;
	if (packet->offset == 0 && packet->flags & PACKET_IMMEDIATE && !take_receive(request))
		return false;
	if (packet->size)
		copy_in_order(target + packet->offset, packet->payload, packet->size);
	return true;
}

static bool serve_read(const struct request *request)
{
	unsigned char *target;

	if (!find_target(request, IBV_ACCESS_REMOTE_READ, &target))
		return false;
	respond_read(request->link, request->packet, rdma_domain(request->qp, request->queue));
	return true;
}

static bool serve_atomic(const struct request *request)
{
	const struct packet *packet = request->packet;
	struct operands operands;
	unsigned char *target;

	if (packet->address % sizeof(uint64_t))
		return violation(request, NAK_INVALID_REQUEST);
	if (!find_target(request, IBV_ACCESS_REMOTE_ATOMIC, &target))
		return false;
	if ((uintptr_t)target % sizeof(uint64_t))
		return violation(request, NAK_INVALID_REQUEST);
	memcpy(&operands, packet->payload, sizeof(operands));
	uint64_t *word = (uint64_t *)target, before = operands.compare_or_add;

	if (packet->kind == PACKET_FETCH_ADD)
		before = sib_add(word, operands.compare_or_add);
	else
		__atomic_compare_exchange_n(word, &before, operands.swap, false, __ATOMIC_SEQ_CST,
					    __ATOMIC_SEQ_CST);
	respond_atomic(request->link, packet, before);
	return true;
}

static void serve(const struct request *request)
{
	static bool (*const steps[])(const struct request *) = {
		[PACKET_SEND] = serve_send,	   [PACKET_WRITE] = serve_write,
		[PACKET_READ] = serve_read,	   [PACKET_COMPARE_SWAP] = serve_atomic,
		[PACKET_FETCH_ADD] = serve_atomic,
	};
	const struct packet *packet = request->packet;
	struct qp *qp = request->qp;

	if (!steps[packet->kind](request))
		return;
	if (packet->kind < PACKET_READ) {
		qp->responder.offset += packet->size;
		if (qp->responder.offset < packet->length)
			return;
		qp->responder.offset = 0;
		respond_ack(request->link, packet);
		if (qp->responder.rqe)
			complete_receive(request);
	}
	qp->attr.rq_psn = psn_after(packet->psn, packet->length, packet->mtu);
}

static bool is_from_peer(const struct qp *qp, const struct packet *packet)
{
	enum ibv_qp_type type = packet->flags & PACKET_XRC  ? IBV_QPT_XRC_RECV
				: packet->flags & PACKET_UC ? IBV_QPT_UC
							    : IBV_QPT_RC;

	return qp_can_receive(qp) && qp->type == type && packet->source_qpn == qp->attr.dest_qp_num &&
	       packet->source_lid == qp->address.lid && packet->pkey_index == qp->attr.pkey_index;
}

/* UC takes the start of any message as the next one, and reuses the receive of one that broke off. */
static void resynchronise(struct qp *qp, const struct packet *packet)
{
	if (qp->responder.rqe)
		receive_put_back(receives_of(qp), qp->responder.rqe);
	qp->responder.rqe = NULL;
	qp->responder.offset = 0;
	qp->attr.rq_psn = packet->psn;
}

static bool comes_next(struct qp *qp, const struct packet *packet)
{
	if (qp->type == IBV_QPT_UC && packet->offset == 0)
		resynchronise(qp, packet);
	return packet->psn == qp->attr.rq_psn && packet->offset == qp->responder.offset;
}

/* The two ends must cut a message into the same packets. */
static bool mtus_agree(const struct qp *qp, const struct packet *packet)
{
	return packet->mtu == qp->attr.path_mtu ||
	       packet->length <= mtu_bytes(MIN(packet->mtu, qp->attr.path_mtu));
}

void responder_receive(struct link *link, const struct packet *packet)
{
	struct qp *qp = object_if(number_find(packet->dest_qpn), KIND_QP);

	if (!qp || !is_from_peer(qp, packet) || !comes_next(qp, packet)) {
		/* The last packet gets an answer too, for a QP that went away in mid-message. */
		if (packet->offset == 0 || packet->offset + packet->size == packet->length)
			respond_nak(link, packet,
				    qp && qp->attr.qp_state < IBV_QPS_RTR ? NAK_NOT_READY : NAK_LOST, 0);
		return;
	}
	if (qp->attr.qp_state == IBV_QPS_RTR && !qp->responder.established)
		raise_event(&qp->object, IBV_EVENT_COMM_EST);
	qp->responder.established = true;

	struct request request = {link, packet, qp, queue_for(qp, packet->srq_number)};
	if (!request.queue || !mtus_agree(qp, packet))
		violation(&request, NAK_INVALID_REQUEST);
	else
		serve(&request);
	if (qp->requester.muted) {
		qp->requester.muted = false;
		send_run(qp);
	}
}
