/*
 * SRD, the reliable datagrams of EFA. Each message travels, is answered and completes on its own.
 * The seed picks some to be overtaken. They wait only while the program goes on posting, so a lone
 * message loses no time.
 */
#include "objects.h"

#define OVERTAKEN_ONE_IN 4
#define MOST_OVERTAKERS 3

/* A program with an armed CQ may go to sleep on its descriptor, where we cannot see it. */
#define HOLD_WHILE_ARMED (MILLISECOND / 20)
#define RNR_WAIT (MILLISECOND / 4)
#define LOSS_WAIT (5 * MILLISECOND)
#define SILENCE_LIMIT SECOND

/* What libefa makes of the device's statuses. */
#define BAD_DESTINATION IBV_WC_REM_INV_RD_REQ_ERR
#define UNRESPONSIVE IBV_WC_RESP_TIMEOUT_ERR

/* The QPs that may hold a message back. */
static struct list holders;
static bool any_holder;

void srd_start(void)
{
	list_init(&holders);
	sib_store(&any_holder, false);
}

static struct wqe *wqe_at(struct list *node)
{
	return container_of(node, struct wqe, node);
}

static void move(struct wqe *wqe, struct list *to)
{
	list_remove(&wqe->node);
	list_append(to, &wqe->node);
}

static void finish(struct qp *qp, struct wqe *wqe, enum ibv_wc_status status)
{
	list_remove(&wqe->node);
	qp->srd.count--;
	send_finish(qp, wqe, status);
	send_note_drained(qp);
}

static void try_later(struct qp *qp, struct wqe *wqe, uint64_t nanoseconds)
{
	wqe->due = nanoseconds == SIB_FOREVER ? SIB_FOREVER : sib_now() + nanoseconds;
	move(wqe, &qp->srd.waiting);
	progress_schedule(wqe->due);
}

static void lost(struct qp *qp, struct wqe *wqe)
{
	uint64_t now = sib_now();

	if (!wqe->silent_since)
		wqe->silent_since = now;
	if (now - wqe->silent_since > SILENCE_LIMIT)
		finish(qp, wqe, UNRESPONSIVE);
	else
		try_later(qp, wqe, LOSS_WAIT);
}

static void hold(struct qp *qp, struct wqe *wqe, uint8_t overtakers)
{
	wqe->overtakers = overtakers;
	move(wqe, &qp->srd.held);
	if (!list_linked(&qp->srd.holder_node))
		list_append(&holders, &qp->srd.holder_node);
	sib_store(&any_holder, true);
	if (qp->send_cq->armed || qp->recv_cq->armed)
		progress_schedule(sib_now() + HOLD_WHILE_ARMED);
}

/* Returns the local error, if there is one. */
static enum ibv_wc_status transmit(struct qp *qp, struct wqe *wqe, const struct route *route,
				   const void *payload)
{
	const struct sib_fault *fault = wqe->past_faults ? NULL : fault_pick(SIB_DATA, route->rank);
	enum sib_action action = fault ? fault->action : SIB_PASS;
	struct packet header = wqe_header(qp, wqe);

	header.kind = PACKET_SRD;
	header.epoch = qp->requester.epoch;
	header.size = wqe->length;
	header.dest_qpn = wqe->number;
	wqe->past_faults = action != SIB_DROP;
	if (action == SIB_ERROR)
		return fault->status;
	if (action == SIB_DELAY)
		try_later(qp, wqe, fault->nanoseconds);
	else if (action == SIB_REORDER)
		hold(qp, wqe, 1);
	else if (action == SIB_DROP || outage_separates(route->rank))
		lost(qp, wqe);
	else if (link_send(route->link, &header, payload))
		move(wqe, &qp->srd.flying);
	else
		return IBV_WC_GENERAL_ERR;
	return IBV_WC_SUCCESS;
}

/* False if a local error has stopped the send queue, which empties the QP's lists. */
static bool dispatch(struct qp *qp, struct wqe *wqe)
{
	enum ibv_wc_status status = wqe->status;
	unsigned char payload[MAX_MTU];
	struct route route;

	if (!status)
		status = datagram_gather(qp, wqe, payload);
	if (!status && route_find(&route, wqe->address.lid, wqe->number))
		status = transmit(qp, wqe, &route, payload);
	else if (!status)
		finish(qp, wqe, wqe->address.lid ? BAD_DESTINATION : UNRESPONSIVE);
	if (status) {
		finish(qp, wqe, status);
		send_stop(qp);
	}
	return !status;
}

/* It depends on the seed and the message's number alone, so a run can be replayed. */
static uint8_t overtakers_of(uint32_t number)
{
	uint64_t draw = seeded_draw(0, number);

	return draw % OVERTAKEN_ONE_IN ? 0 : 1 + (draw >> 32) % MOST_OVERTAKERS;
}

static void overtake(struct qp *qp)
{
	list_each(node, &qp->srd.held)
		if (!--wqe_at(node)->overtakers && !dispatch(qp, wqe_at(node)))
			return;
}

void srd_run(struct qp *qp)
{
	for (struct wqe *wqe; (wqe = qp->sends.first) && qp->attr.qp_state == IBV_QPS_RTS;) {
		uint8_t overtakers = overtakers_of(qp->srd.taken++);

		qp->sends.first = qp->sends.unsent = wqe->next;
		qp->srd.count++;
		if (overtakers)
			hold(qp, wqe, overtakers);
		else if (dispatch(qp, wqe) && !wqe->overtakers)
			overtake(qp);
	}
	requester_watch(qp);
}

static void release(struct qp *qp)
{
	while (!list_empty(&qp->srd.held))
		dispatch(qp, wqe_at(qp->srd.held.next));
	list_remove(&qp->srd.holder_node);
}

bool srd_holds_any(void)
{
	return sib_load(&any_holder);
}

void srd_release_all(void)
{
	while (!list_empty(&holders))
		release(container_of(holders.next, struct qp, srd.holder_node));
	sib_store(&any_holder, false);
}

void srd_recall(struct qp *qp)
{
	struct list *lists[] = {&qp->srd.held, &qp->srd.waiting, &qp->srd.flying};
	struct send_queue *queue = &qp->sends;

	for (size_t i = 0; i < sizeof(lists) / sizeof(*lists); i++) {
		while (!list_empty(lists[i])) {
			struct wqe *wqe = wqe_at(lists[i]->previous);

			list_remove(&wqe->node);
			wqe->next = queue->first;
			queue->last = queue->first ? queue->last : wqe;
			queue->first = wqe;
		}
	}
	list_remove(&qp->srd.holder_node);
	qp->srd.count = 0;
}

/* A message whose receiver has died or closed the device, or NULL. */
static struct wqe *find_orphan(struct qp *qp, uint64_t now)
{
	struct route route;

	list_each(node, &qp->srd.flying)
		if (!route_find(&route, wqe_at(node)->address.lid, wqe_at(node)->number) ||
		    !route_is_alive(&route, now))
			return wqe_at(node);
	return NULL;
}

void srd_run_timers(struct qp *qp, uint64_t now)
{
	for (struct wqe *orphan; (orphan = find_orphan(qp, now));) {
		uint32_t gone = orphan->number;

		links_settle(); /* Its last answers still count. */
		list_each(node, &qp->srd.flying)
			if (wqe_at(node)->number == gone)
				finish(qp, wqe_at(node), BAD_DESTINATION);
	}
	list_each(node, &qp->srd.waiting) {
		if (wqe_at(node)->due > now)
			progress_schedule(wqe_at(node)->due);
		else if (!dispatch(qp, wqe_at(node)))
			break;
	}
	release(qp);
	qp->requester.active |= qp->srd.count != 0;
}

/* Returns the status for the sender. */
static enum ibv_wc_status accept_message(const struct packet *packet)
{
	struct qp *qp = datagram_destination(packet, QPT_SRD);

	if (!qp)
		return BAD_DESTINATION;
	struct rqe *rqe = receive_take(&qp->receives);
	if (!rqe)
		return IBV_WC_RNR_RETRY_EXC_ERR;
	bool fits = packet->size <= rqe->length;
	if (!fits || !memory_scatter(qp->pd, rqe->sges, 0, packet->payload, packet->size)) {
		receive_fail(qp, &qp->receives, rqe, fits ? IBV_WC_LOC_PROT_ERR : IBV_WC_LOC_LEN_ERR);
		qp_fail(qp);
		return fits ? IBV_WC_REM_OP_ERR : IBV_WC_REM_INV_REQ_ERR;
	}
	struct ibv_wc wc = wc_of(packet);

	wc.slid = packet->source_lid; /* the number of an address handle: see efadv_query_ah */
	receive_complete(qp, &qp->receives, rqe, &wc, false);
	return IBV_WC_SUCCESS;
}

static void answered(struct qp *qp, struct wqe *wqe, enum ibv_wc_status status)
{
	wqe->silent_since = 0;
	if (status == IBV_WC_RNR_RETRY_EXC_ERR && rnr_may_retry(qp, wqe))
		try_later(qp, wqe, RNR_WAIT);
	else
		finish(qp, wqe, status); /* A remote error fails this message alone. */
}

void srd_receive(struct link *link, const struct packet *packet)
{
	if (packet->kind == PACKET_SRD) {
		respond_status(link, packet, accept_message(packet));
		return;
	}
	struct qp *qp = object_if(number_find(packet->dest_qpn), KIND_QP);

	if (!qp || qp->type != QPT_SRD || packet->epoch != qp->requester.epoch)
		return;
	list_each(node, &qp->srd.flying) {
		if (wqe_at(node)->psn == packet->psn) {
			answered(qp, wqe_at(node), packet->key);
			return;
		}
	}
}
