/* UD. A send completes once the link has the datagram, so a slow receiver holds up no other. */
#include <endian.h>

#include "objects.h"

/* Past this much for one receiver, a sender's queue waits. */
#define BACKLOG_LIMIT (16 * 1024 * 1024)

#define GRH_VERSION (6u << 28)
#define GRH_NEXT_HEADER 0x1b
#define TRANSPORT_OVERHEAD 24 /* BTH, DETH and ICRC */

/* ucm's connection messages */
#define UCM_QKEY 0x78654321
#define UCM_HEADER_BYTES 148

struct ucm_header {
	__be16 version, operation, source_port, dest_port;
	__be32 source_qpn, dest_qpn;
};

/* A datagram that a fault holds back. */
struct held {
	struct list node;
	struct link *link;
	uint64_t until;
	bool until_passed; /* by the next datagram on its link */
	struct packet packet;
};

static struct list held_list;

void datagrams_start(void)
{
	list_init(&held_list);
}

static void release(struct held *held)
{
	link_send(held->link, &held->packet, held->packet.payload);
	list_remove(&held->node);
	free(held);
}

void datagrams_run_timers(uint64_t now)
{
	list_each(node, &held_list) {
		struct held *held = container_of(node, struct held, node);

		if (held->until <= now)
			release(held);
		else
			progress_schedule(held->until);
	}
}

void datagrams_release_all(void)
{
	datagrams_run_timers(SIB_FOREVER);
}

static bool hold(struct link *link, const struct packet *header, const void *payload,
		 const struct sib_fault *fault)
{
	struct held *held = malloc(sizeof(*held) + header->size);

	if (!held)
		return false;
	held->link = link;
	held->until = sib_now() + fault->nanoseconds;
	held->until_passed = fault->action == SIB_REORDER;
	held->packet = *header;
	memcpy(held->packet.payload, payload, header->size);
	list_append(&held_list, &held->node);
	progress_schedule(held->until);
	return true;
}

static bool emit(struct link *link, const struct packet *header, const void *payload,
		 const struct sib_fault *fault)
{
	switch (fault ? fault->action : SIB_PASS) {
	case SIB_DROP:
		return true;
	case SIB_DELAY:
	case SIB_REORDER:
		return hold(link, header, payload, fault);
	case SIB_DUPLICATE:
		link_send(link, header, payload);
		break;
	}
	bool sent = link_send(link, header, payload);

	list_each(node, &held_list) {
		struct held *held = container_of(node, struct held, node);

		if (held->until_passed && held->link == link)
			release(held);
	}
	return sent;
}

/*
 * ucm's connection QP is the first UD QP of its context. The first one on scm carries user data under
 * the same Q_Key, so the message must also name the QPs that it travels between.
 */
static enum sib_traffic classify(const struct qp *qp, const struct packet *header, const void *payload)
{
	struct ucm_header ucm;

	if (!qp->first_ud || header->key != UCM_QKEY || header->size < UCM_HEADER_BYTES)
		return SIB_DATA;
	memcpy(&ucm, payload, sizeof(ucm));
	if (be32toh(ucm.source_qpn) != header->source_qpn && be32toh(ucm.dest_qpn) != header->dest_qpn)
		return SIB_DATA;
	return be16toh(ucm.operation) <= SIB_CM_DREP ? be16toh(ucm.operation) : SIB_DATA;
}

static struct packet header_of(const struct qp *qp, const struct wqe *wqe)
{
	struct packet header = wqe_header(qp, wqe);

	header.kind = PACKET_DATAGRAM;
	header.flags |= wqe->address.global ? PACKET_GRH : 0;
	header.size = wqe->length;
	header.sl = wqe->address.sl;
	header.dest_qpn = wqe->number;
	header.grh.flow = wqe->address.flow;
	header.grh.hop_limit = wqe->address.hop_limit;
	return header;
}

enum ibv_wc_status datagram_gather(const struct qp *qp, const struct wqe *wqe, void *payload)
{
	if (wqe->length > sib.profile.mtu_bytes)
		return IBV_WC_LOC_LEN_ERR;
	return wqe_gather(qp, wqe, 0, payload, wqe->length) ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR;
}

/* route has no link if the address leads nowhere. */
static enum ibv_wc_status transmit(struct qp *qp, const struct wqe *wqe, const struct route *route)
{
	unsigned char payload[MAX_MTU];
	enum ibv_wc_status status = datagram_gather(qp, wqe, payload);

	if (status)
		return status;
	struct packet header = header_of(qp, wqe);
	enum sib_traffic traffic = classify(qp, &header, payload);
	const struct sib_fault *fault = fault_pick(traffic, route->rank);
	enum sib_loss loss = !route->link		     ? SIB_LOST_NO_ROUTE
			     : outage_separates(route->rank) ? SIB_LOST_OUTAGE
							     : SIB_NOT_LOST;

	if (traffic != SIB_DATA) {
		struct sib_trace_record record = {
			.from = sib.rank,
			.to = route->rank,
			.dest_lid = wqe->address.lid,
			.fault = fault ? fault - sib.control->faults : -1,
			.loss = loss,
		};

		header.flags |= PACKET_CM;
		trace_datagram(&record, &header, payload);
	}
	if (fault && fault->action == SIB_ERROR)
		return fault->status;
	return loss || emit(route->link, &header, payload, fault) ? IBV_WC_SUCCESS : IBV_WC_GENERAL_ERR;
}

void datagram_run(struct qp *qp)
{
	for (struct wqe *wqe; (wqe = qp->sends.first) && qp->attr.qp_state == IBV_QPS_RTS;) {
		struct route route = {.rank = SIB_ANY_RANK};

		if (route_find(&route, wqe->address.lid, wqe->number) &&
		    route.link->stored_bytes > BACKLOG_LIMIT) {
			requester_pause(qp, MILLISECOND);
			return;
		}
		enum ibv_wc_status status = wqe->status ? wqe->status : transmit(qp, wqe, &route);
		send_complete(qp, status);
		if (status)
			send_stop(qp);
	}
}

/* Without a GRH, the first bytes of the receive are undefined. */
static struct ibv_grh grh_of(const struct packet *packet)
{
	struct ibv_grh undefined;

	if (packet->flags & PACKET_GRH)
		return (struct ibv_grh){
			.version_tclass_flow = htobe32(GRH_VERSION | packet->grh.flow),
			.paylen = htobe16(roundup(packet->size, 4) + TRANSPORT_OVERHEAD),
			.next_hdr = GRH_NEXT_HEADER,
			.hop_limit = packet->grh.hop_limit,
			.sgid = gid_of(packet->source_lid),
			.dgid = gid_of(sib.lid),
		};
	memset(&undefined, UNDEFINED_BYTE, sizeof(undefined));
	return undefined;
}

static enum ibv_wc_status place(const struct pd *pd, const struct rqe *rqe, const struct packet *packet)
{
	if (sizeof(struct ibv_grh) + packet->size > rqe->length)
		return IBV_WC_LOC_LEN_ERR;
	struct ibv_grh grh = grh_of(packet);

	if (!memory_scatter(pd, rqe->sges, 0, &grh, sizeof(grh)) ||
	    !memory_scatter(pd, rqe->sges, sizeof(grh), packet->payload, packet->size))
		return IBV_WC_LOC_PROT_ERR;
	return IBV_WC_SUCCESS;
}

static void trace_no_receive(const struct link *link, const struct packet *packet)
{
	struct sib_trace_record record = {
		.from = sib_load(&link->peer->rank),
		.to = sib.rank,
		.dest_lid = sib.lid,
		.fault = -1,
		.loss = SIB_LOST_NO_RECEIVE,
	};

	trace_datagram(&record, packet, packet->payload);
}

struct qp *datagram_destination(const struct packet *packet, enum ibv_qp_type type)
{
	struct qp *qp = object_if(number_find(packet->dest_qpn), KIND_QP);

	if (!qp || qp->type != type || !qp_can_receive(qp) || packet->key != qp->attr.qkey ||
	    packet->pkey_index != qp->attr.pkey_index)
		return NULL;
	return qp;
}

void datagram_receive(struct link *link, const struct packet *packet)
{
	struct qp *qp = datagram_destination(packet, IBV_QPT_UD);

	if (!qp)
		return;
	struct receive_queue *queue = receives_of(qp);
	struct rqe *rqe = receive_take(queue);
	if (!rqe) {
		if (packet->flags & PACKET_CM)
			trace_no_receive(link, packet);
		return;
	}
	enum ibv_wc_status status = place(queue->pd, rqe, packet);
	if (status) {
		receive_fail(qp, queue, rqe, status);
		qp_fail(qp);
		return;
	}
	struct ibv_wc wc = wc_of(packet);

	wc.byte_len += sizeof(struct ibv_grh);
	receive_complete(qp, queue, rqe, &wc, packet->flags & PACKET_SOLICITED);
}
