/* Responses. They leave in the order of the requests, however long one of them waits for room. */
#include "objects.h"

/* A read whose data is fetched as the ring takes it. */
struct read {
	struct waiter waiter;
	const struct pd *pd;
	struct packet header;
};

/* The acknowledgement that is due. A later one for the same QP replaces it. */
static struct link *ack_link;
static struct packet ack;

static struct packet response_to(const struct packet *request, enum packet_kind kind)
{
	return (struct packet){
		.kind = kind,
		.epoch = request->epoch,
		.dest_qpn = request->source_qpn,
		.source_qpn = request->dest_qpn,
		.psn = request->psn,
	};
}

/* Without its response the peer would wait for ever, and a false verdict is worse than none. */
static void need_memory(bool got)
{
	if (got)
		return;
	sib_warn("out of memory for a response");
	abort();
}

void respond_flush(void)
{
	if (ack_link)
		need_memory(link_send(ack_link, &ack, NULL));
	ack_link = NULL;
}

void respond_ack(struct link *link, const struct packet *request)
{
	if (request->flags & PACKET_UC)
		return;
	if (ack.dest_qpn != request->source_qpn || ack.epoch != request->epoch)
		respond_flush();
	ack_link = link;
	ack = response_to(request, PACKET_ACK);
}

void respond_nak(struct link *link, const struct packet *request, enum nak nak, uint32_t rnr_timer)
{
	struct packet header = response_to(request, PACKET_NAK);

	if (request->flags & PACKET_UC)
		return;
	header.nak = nak;
	header.key = rnr_timer;
	respond_flush();
	need_memory(link_send(link, &header, NULL));
}

void respond_atomic(struct link *link, const struct packet *request, uint64_t before)
{
	struct packet header = response_to(request, PACKET_DATA);

	header.size = sizeof(before);
	respond_flush();
	need_memory(link_send(link, &header, &before));
}

void respond_status(struct link *link, const struct packet *srd, enum ibv_wc_status status)
{
	struct packet header = response_to(srd, PACKET_SRD_STATUS);

	header.key = status;
	need_memory(link_send(link, &header, NULL));
}

static bool send_read(struct link *link, struct waiter *waiter)
{
	struct read *read = container_of(waiter, struct read, waiter);
	struct packet *header = &read->header;
	const unsigned char *source =
		memory_remote(read->pd, header->key, header->address, header->length, IBV_ACCESS_REMOTE_READ);

	if (!source && header->length) { /* It was deregistered in mid-read. */
		header->kind = PACKET_NAK;
		header->nak = NAK_ACCESS;
		header->offset = header->length = 0;
	}
	do {
		header->size = ring_fragment(&link->out, header->length - header->offset);
		struct packet *packet = ring_reserve(&link->out, header->size);
		if (!packet)
			return false;
		if (header->size)
			copy_to_ring(packet->payload, source + header->offset, header->size);
		link_publish(link, header);
		header->offset += header->size;
	} while (header->offset < header->length);
	return true;
}

void respond_read(struct link *link, const struct packet *request, const struct pd *pd)
{
	struct read read = {.waiter.send = send_read, .pd = pd, .header = response_to(request, PACKET_DATA)};

	read.header.length = request->length;
	read.header.key = request->key;
	read.header.address = request->address;
	respond_flush();
	if (link_is_clear(link) && send_read(link, &read.waiter))
		return;
	struct read *waiting = malloc(sizeof(read));
	need_memory(waiting);
	*waiting = read;
	link_wait(link, &waiting->waiter);
}
