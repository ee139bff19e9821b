/* Moves packets between the rings and the transports, and queues what finds no room. */
#include "objects.h"

#define PENDING_WORDS (SIB_MAX_MEMBERS / 64)

/* How much of one ring a round of progress handles, so that no peer starves the others. */
#define ROUND_BYTES (128 * 1024)
#define PACKET_COST 2048

#define LINGER_LIMIT (2 * SECOND)

struct stored_packet {
	struct waiter waiter;
	struct packet packet;
};

static struct {
	struct link *by_slot[SIB_MAX_MEMBERS];
	struct list blocked;
	bool any_blocked;
	uint64_t published, trim_at;
} links;

void links_start(void)
{
	memset(&links, 0, sizeof(links));
	list_init(&links.blocked);
	rings_start();
}

static struct link *link_to(uint32_t slot)
{
	struct link *link = links.by_slot[slot];

	if (link || !(link = calloc(1, sizeof(*link))))
		return link;
	link->out.slot = slot;
	link->peer = &sib.control->members[slot];
	list_init(&link->waiters);
	sib_store(&links.by_slot[slot], link);
	return link;
}

bool route_find(struct route *route, uint16_t lid, uint32_t number)
{
	uint32_t token = number_owner(number);
	struct sib_member *member = &sib.control->members[token_slot(token)];

	if (!token || sib_load(&member->token) != token || sib_load(&member->lid) != lid)
		return false;
	*route = (struct route){link_to(token_slot(token)), token, sib_load(&member->rank)};
	return route->link != NULL;
}

static bool peer_slot_is_held(struct link *link, uint64_t now)
{
	/* Only a yes is remembered: a free slot may be taken at any moment. */
	if (!link->held || now - link->probed_at >= LIVENESS_PERIOD / 2) {
		link->held = member_slot_is_held(link->out.slot);
		link->probed_at = now;
	}
	return link->held;
}

bool route_is_alive(const struct route *route, uint64_t now)
{
	return sib_load(&route->link->peer->token) == route->token && peer_slot_is_held(route->link, now);
}

/* Each sender rings for itself: one that stopped half way must not keep the others from ringing. */
static void wake(struct link *link, enum rest lightest)
{
	uint32_t rest = sib_load(&link->peer->rest);

	if ((rest & REST_MASK) < lightest || rest == link->woken_rest)
		return;
	link->woken_rest = rest;
	sib_ring_bell(link->peer);
}

static void announce(struct link *link, enum rest lightest)
{
	uint64_t *word = &link->peer->pending[sib.slot / 64], bit = UINT64_C(1) << sib.slot % 64;

	sib_fence();
	if (!(sib_load(word) & bit))
		__atomic_fetch_or(word, bit, __ATOMIC_SEQ_CST);
	wake(link, lightest);
}

void link_publish(struct link *link, const struct packet *header)
{
	/* A program that awaits a one-sided operation may have stopped polling to watch its memory. */
	bool one_sided = header->kind >= PACKET_WRITE && header->kind <= PACKET_FETCH_ADD &&
			 !(header->flags & PACKET_IMMEDIATE);

	ring_publish(&link->out, header);
	links.published++;
	announce(link, one_sided ? REST_NAPPING : REST_ASLEEP);
}

static void announce_if_open(struct link *link)
{
	if (link->out.ring)
		announce(link, REST_ASLEEP);
}

void link_wait(struct link *link, struct waiter *waiter)
{
	list_append(&link->waiters, &waiter->node);
	if (list_linked(&link->blocked_node))
		return;
	list_append(&links.blocked, &link->blocked_node);
	sib_store(&links.any_blocked, true);
	announce_if_open(link); /* The reader may have a wrap to pass. */
	progress_schedule(sib_now() + LIVENESS_PERIOD);
}

static bool send_now(struct link *link, const struct packet *header, const void *payload)
{
	struct packet *packet = ring_reserve(&link->out, header->size);

	if (!packet)
		return false;
	if (header->size)
		memcpy(packet->payload, payload, header->size);
	link_publish(link, header);
	return true;
}

static bool send_stored(struct link *link, struct waiter *waiter)
{
	struct packet *packet = &container_of(waiter, struct stored_packet, waiter)->packet;

	if (!send_now(link, packet, packet->payload))
		return false;
	link->stored_bytes -= sizeof(struct stored_packet) + packet->size;
	return true;
}

bool link_send(struct link *link, const struct packet *header, const void *payload)
{
	if (link_is_clear(link) && send_now(link, header, payload))
		return true;
	struct stored_packet *stored = malloc(sizeof(*stored) + header->size);
	if (!stored)
		return false;
	stored->waiter = (struct waiter){.send = send_stored};
	stored->packet = *header;
	if (header->size)
		memcpy(stored->packet.payload, payload, header->size);
	link->stored_bytes += sizeof(*stored) + header->size;
	link_wait(link, &stored->waiter);
	return true;
}

static void pump(struct link *link)
{
	while (!link_is_clear(link)) {
		struct waiter *waiter = container_of(link->waiters.next, struct waiter, node);

		list_remove(&waiter->node);
		if (!waiter->send(link, waiter)) {
			(waiter->takes_turns ? list_append : list_prepend)(&link->waiters, &waiter->node);
			announce_if_open(link);
			return;
		}
		if (!waiter->takes_turns)
			free(waiter);
	}
	list_remove(&link->blocked_node);
	sib_store(&links.any_blocked, !list_empty(&links.blocked));
}

/* QPs stay: each finds out for itself that its peer has died. */
static void discard_stored(struct link *link)
{
	list_each(node, &link->waiters) {
		struct waiter *waiter = container_of(node, struct waiter, node);

		if (waiter->takes_turns)
			continue;
		list_remove(node);
		free(waiter);
	}
	link->stored_bytes = 0;
}

static void deliver(struct link *link, const struct packet *packet)
{
	if (packet->kind == PACKET_DATAGRAM)
		datagram_receive(link, packet);
	else if (packet->kind < PACKET_ACK)
		responder_receive(link, packet);
	else if (packet->kind < PACKET_SRD)
		requester_receive(packet);
	else
		srd_receive(link, packet);
}

static bool drain(uint32_t slot, int64_t budget, uint32_t packet_cost)
{
	struct link *link = link_to(slot);
	const struct packet *packet;

	if (link && !link->in)
		sib_store(&link->in, ring_map(sib.slot, slot));
	if (!link || !link->in || !ring_has_input(link->in))
		return false;
	while (budget > 0 && (packet = ring_peek(link->in))) {
		budget -= MAX(packet->mark, packet_cost);
		deliver(link, packet);
		ring_consume(link->in, packet);
	}
	respond_flush();
	sib_fence();
	if (ring_take_waiting_writer(link->in))
		wake(link, REST_ASLEEP);
	return true;
}

/* Visits the slots that may have sent something. */
#define each_pending(slot)                                                                                   \
	for (uint32_t word = 0, slot; word < PENDING_WORDS; word++)                                          \
		for (uint64_t bits = sib_load(&sib.member->pending[word]);                                   \
		     bits && (slot = word * 64 + __builtin_ctzll(bits), true); bits &= bits - 1)

bool links_progress(bool briefly)
{
	uint64_t published = links.published;
	bool received = false;

	each_pending(slot)
		received |= drain(slot, briefly ? 1 : ROUND_BYTES, PACKET_COST);
	list_each(node, &links.blocked) {
		struct link *link = container_of(node, struct link, blocked_node);

		if (ring_reader_moved(&link->out) || link_is_clear(link))
			pump(link);
	}
	return received || links.published != published;
}

void links_settle(void)
{
	if (sib.profile.post_delay)
		doorbells_run(SIB_FOREVER);
	each_pending(slot)
		drain(slot, SIB_RING_BYTES, 0);
}

static bool has_input(uint32_t slot, bool if_unmapped)
{
	struct link *link = sib_load(&links.by_slot[slot]);
	struct ring *ring = link ? sib_load(&link->in) : NULL;

	return ring ? ring_has_input(ring) : if_unmapped;
}

bool links_may_have_work(void)
{
	each_pending(slot)
		if (has_input(slot, true))
			return true;
	return sib_load(&links.any_blocked);
}

bool links_quiet(bool forget)
{
	sib_fence();
	each_pending(slot) {
		uint64_t *place = &sib.member->pending[slot / 64], bit = UINT64_C(1) << slot % 64;

		if (!has_input(slot, false) && drain(slot, ROUND_BYTES, PACKET_COST))
			return false; /* Its first packet came just now. */
		if (forget)
			__atomic_fetch_and(place, ~bit, __ATOMIC_SEQ_CST);
		if (has_input(slot, false)) {
			__atomic_fetch_or(place, bit, __ATOMIC_SEQ_CST);
			return false;
		}
	}
	list_each(node, &links.blocked)
		if (ring_reader_moved(&container_of(node, struct link, blocked_node)->out))
			return false;
	return true;
}

static void trim(uint64_t now)
{
	bool again = false;

	for (uint32_t slot = 0; slot < sib_load(&sib.control->slots_used); slot++) {
		struct link *link = links.by_slot[slot];

		if (link && ring_trim(&link->out)) {
			announce(link, REST_ASLEEP);
			again = true;
		}
	}
	links.trim_at = again ? now + TRIM_PERIOD : 0;
}

void links_run_timers(uint64_t now)
{
	list_each(node, &links.blocked) {
		struct link *link = container_of(node, struct link, blocked_node);

		if (!peer_slot_is_held(link, now))
			discard_stored(link);
		pump(link);
	}
	if (!list_empty(&links.blocked))
		progress_schedule(now + LIVENESS_PERIOD);
	if (now >= links.trim_at)
		trim(now);
	if (links.trim_at)
		progress_schedule(links.trim_at);
}

void links_linger(void)
{
	uint64_t published = links.published, limit = sib_now() + LINGER_LIMIT;

	while (sib.member && !list_empty(&links.blocked) && sib_now() < limit) {
		progress_note_sleep();
		sib_pause(MILLISECOND / 4);
		if (links.published != published)
			limit = sib_now() + LINGER_LIMIT;
		published = links.published;
	}
}

void links_stop(void)
{
	for (uint32_t slot = 0; slot < SIB_MAX_MEMBERS; slot++) {
		struct link *link = links.by_slot[slot];

		if (!link)
			continue;
		discard_stored(link);
		ring_unmap(link->in);
		ring_unmap(link->out.ring);
		free(link);
	}
	links_start();
}
