/* The sending half of RC, XRC and UC: turns work requests into packets, and responses into completions. */
#include "objects.h"

/* How much a link keeps of messages whose QP or memory is gone. */
#define SPILL_LIMIT (32 * 1024 * 1024)

/* RC hides a reordering: all that shows is the time that the repair takes. */
#define REORDER_REPAIR MILLISECOND

void requester_rewind(struct qp *qp)
{
	struct requester *requester = &qp->requester;

	list_remove(&requester->waiter.node);
	if (qp->type == QPT_SRD)
		srd_recall(qp);
	qp->sends.unsent = qp->sends.first;
	requester->offset = requester->reads = 0;
	requester->started = false;
	requester->resume_at = 0;
	requester->epoch++;
}

static void complete_failure(struct qp *qp)
{
	if (!qp->sends.first || !qp->sends.first->status)
		return;
	send_complete(qp, qp->sends.first->status);
	(qp->type == IBV_QPT_UC ? send_stop : qp_fail)(qp);
}

void requester_fail(struct qp *qp, struct wqe *wqe, enum ibv_wc_status status)
{
	wqe->status = status;
	complete_failure(qp);
}

static enum ibv_wc_status check_locally(const struct qp *qp, const struct wqe *wqe)
{
	if (wqe->length > sib.profile.max_message ||
	    (is_atomic(wqe->opcode) && wqe->length != sizeof(uint64_t)))
		return IBV_WC_LOC_LEN_ERR;
	if (!brings_data_back(wqe->opcode) && !memory_check(qp->pd, wqe->sges, wqe->sge_count, 0))
		return IBV_WC_LOC_PROT_ERR;
	return IBV_WC_SUCCESS;
}

/* UC waits for no answer: its message is done once it has left, whatever becomes of it. */
static void forget_message(struct qp *qp)
{
	send_complete(qp, IBV_WC_SUCCESS);
	send_note_drained(qp);
}

static void lost(struct qp *qp, struct wqe *wqe, bool may_end)
{
	if (qp->type == IBV_QPT_UC)
		forget_message(qp);
	else
		retry_after_silence(qp, wqe, may_end);
}

/* A message meets the faults once, and again only after one has dropped it. */
static bool passes_faults(struct qp *qp, struct wqe *wqe)
{
	const struct sib_fault *fault =
		wqe->past_faults ? NULL : fault_pick(SIB_DATA, qp->requester.route.rank);

	wqe->past_faults = true;
	switch (fault ? fault->action : SIB_PASS) {
	case SIB_DROP:
		wqe->past_faults = false;
		lost(qp, wqe, false);
		return false;
	case SIB_DELAY:
		requester_pause(qp, fault->nanoseconds);
		return false;
	case SIB_REORDER:
		requester_pause(qp, MIN(fault->nanoseconds, REORDER_REPAIR));
		return false;
	case SIB_ERROR:
		requester_fail(qp, wqe, fault->status);
		return false;
	default:
		return true; /* The responder would discard a duplicate. */
	}
}

static bool must_wait(const struct qp *qp, const struct wqe *wqe)
{
	const struct requester *requester = &qp->requester;

	if (qp->attr.qp_state != IBV_QPS_RTS || requester->resume_at || requester->muted)
		return true;
	if (requester->probing && wqe != qp->sends.first)
		return true;
	if (wqe->flags & IBV_SEND_FENCE && requester->reads)
		return true;
	return brings_data_back(wqe->opcode) && requester->reads >= MAX(qp->attr.max_rd_atomic, 1u);
}

static bool start(struct qp *qp, struct wqe *wqe)
{
	if (must_wait(qp, wqe))
		return false;
	enum ibv_wc_status status = check_locally(qp, wqe);
	if (status) {
		requester_fail(qp, wqe, status);
		return false;
	}
	if (!qp->requester.route.link) {
		lost(qp, wqe, false);
		return false;
	}
	if (!passes_faults(qp, wqe))
		return false;
	if (outage_separates(qp->requester.route.rank)) {
		lost(qp, wqe, true);
		return false;
	}
	return qp->requester.started = true;
}

static struct packet header_of(const struct qp *qp, const struct wqe *wqe)
{
	struct packet header = wqe_header(qp, wqe);

	header.flags |= qp->type == IBV_QPT_XRC_SEND ? PACKET_XRC : qp->type == IBV_QPT_UC ? PACKET_UC : 0;
	header.epoch = qp->requester.epoch;
	header.mtu = qp->attr.path_mtu;
	header.sl = qp->address.sl;
	header.dest_qpn = qp->attr.dest_qp_num;
	header.offset = qp->requester.offset;
	header.srq_number = wqe->number;
	header.address = wqe->remote_address;
	return header;
}

static uint32_t outgoing_bytes(const struct wqe *wqe)
{
	return is_atomic(wqe->opcode)		 ? sizeof(wqe->operands)
	       : wqe->opcode == IBV_WR_RDMA_READ ? 0
						 : wqe->length;
}

static bool fill_payload(struct qp *qp, struct wqe *wqe, void *payload, uint32_t size)
{
	if (is_atomic(wqe->opcode)) {
		memcpy(payload, &wqe->operands, size);
	} else if (!wqe_gather(qp, wqe, qp->requester.offset, payload, size)) {
		requester_fail(qp, wqe, IBV_WC_LOC_PROT_ERR);
		return false;
	}
	return true;
}

static void advance(struct qp *qp, struct wqe *wqe, uint32_t size)
{
	struct requester *requester = &qp->requester;

	requester->offset += size;
	if (requester->offset < outgoing_bytes(wqe))
		return;
	requester->offset = 0;
	requester->started = false;
	requester->reads += brings_data_back(wqe->opcode);
	qp->sends.unsent = wqe->next;
	if (qp->type == IBV_QPT_UC)
		forget_message(qp);
}

/* The message of which a packet may go now, or NULL. */
static struct wqe *next_message(struct qp *qp)
{
	for (struct wqe *wqe; (wqe = qp->sends.unsent) && !wqe->status;) {
		if (qp->requester.started || start(qp, wqe))
			return wqe;
		if (qp->sends.unsent == wqe) /* Otherwise UC has lost it, and goes on to the next. */
			break;
	}
	return NULL;
}

static bool transmit(struct link *link, struct waiter *waiter)
{
	struct qp *qp = container_of(waiter, struct qp, requester.waiter);

	for (struct wqe *wqe; (wqe = next_message(qp));) {
		struct packet header = header_of(qp, wqe);

		header.size = ring_fragment(&link->out, outgoing_bytes(wqe) - header.offset);
		struct packet *packet = ring_reserve(&link->out, header.size);
		if (!packet)
			return false;
		if (!fill_payload(qp, wqe, packet->payload, header.size))
			break;
		link_publish(link, &header);
		advance(qp, wqe, header.size);
	}
	return true;
}

void requester_run(struct qp *qp)
{
	struct requester *requester = &qp->requester;
	struct route *route = &requester->route;

	if (list_linked(&requester->waiter.node))
		return;
	if (!route->link && !route_find(route, qp->address.lid, qp->attr.dest_qp_num)) {
		next_message(qp); /* which counts a retry */
	} else if (!link_is_clear(route->link) || !transmit(route->link, &requester->waiter)) {
		requester->waiter = (struct waiter){.send = transmit, .takes_turns = true};
		link_wait(route->link, &requester->waiter);
	}
	requester_watch(qp);
}

void requester_spill(struct qp *qp)
{
	struct link *link = qp->requester.route.link;
	unsigned char payload[MAX_MTU];

	if (!list_linked(&qp->requester.waiter.node))
		return;
	list_remove(&qp->requester.waiter.node);
	for (struct wqe *wqe; link->stored_bytes < SPILL_LIMIT && (wqe = next_message(qp));) {
		struct packet header = header_of(qp, wqe);

		header.size = MIN(outgoing_bytes(wqe) - header.offset, sizeof(payload));
		if (!fill_payload(qp, wqe, payload, header.size) || !link_send(link, &header, payload))
			break;
		advance(qp, wqe, header.size);
	}
	send_run(qp);
}

static void acknowledged(struct qp *qp, uint32_t psn)
{
	for (bool last = false; !last && qp->sends.first != qp->sends.unsent;) {
		last = qp->sends.first->psn == psn;
		send_complete(qp, IBV_WC_SUCCESS);
	}
}

static void data_arrived(struct qp *qp, struct wqe *wqe, const struct packet *packet)
{
	if (!memory_scatter(qp->pd, wqe->sges, packet->offset, packet->payload, packet->size)) {
		requester_fail(qp, wqe, IBV_WC_LOC_PROT_ERR);
	} else if (packet->offset + packet->size == wqe->length) {
		qp->requester.reads--;
		send_complete(qp, IBV_WC_SUCCESS);
	}
}

static void refused(struct qp *qp, struct wqe *wqe, const struct packet *packet)
{
	static const enum ibv_wc_status statuses[] = {
		[NAK_INVALID_REQUEST] = IBV_WC_REM_INV_REQ_ERR,
		[NAK_ACCESS] = IBV_WC_REM_ACCESS_ERR,
		[NAK_OPERATION] = IBV_WC_REM_OP_ERR,
	};

	requester_rewind(qp);
	qp->requester.probing = true;
	if (packet->nak == NAK_RNR)
		retry_after_rnr(qp, wqe, packet->key);
	else if (packet->nak == NAK_LOST || packet->nak == NAK_NOT_READY)
		retry_after_silence(qp, wqe, packet->nak == NAK_NOT_READY);
	else
		requester_fail(qp, wqe, statuses[packet->nak]);
}

/* Responses come in the order of the requests, so each is about the first send, or acknowledges several. */
void requester_receive(const struct packet *packet)
{
	struct qp *qp = object_if(number_find(packet->dest_qpn), KIND_QP);
	struct wqe *wqe = qp ? qp->sends.first : NULL;

	if (!wqe || packet->epoch != qp->requester.epoch || packet->source_qpn != qp->attr.dest_qp_num)
		return;
	if (packet->kind != PACKET_ACK && packet->psn != wqe->psn)
		return;
	qp->requester.probing = false;
	if (packet->kind == PACKET_ACK)
		acknowledged(qp, packet->psn);
	else if (packet->kind == PACKET_DATA)
		data_arrived(qp, wqe, packet);
	else
		refused(qp, wqe, packet);
	complete_failure(qp);
	send_run(qp);
}
