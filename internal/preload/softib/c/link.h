/* A link is this process's end of the two rings that it shares with one slot. */
#ifndef SOFTIB_LINK_H
#define SOFTIB_LINK_H

#include "ring.h"

struct link;

/* Something that waits for room in a ring. */
struct waiter {
	struct list node;
	/* Returns false if the ring ran full again. Otherwise the link is done with the waiter. */
	bool (*send)(struct link *link, struct waiter *waiter);
	/* A QP takes turns with the others. Any other waiter keeps its place, and the link frees it. */
	bool takes_turns;
};

struct link {
	struct ring *in;
	struct ring_writer out;
	struct sib_member *peer;
	struct list waiters;
	struct list blocked_node;
	size_t stored_bytes;
	uint32_t woken_rest; /* the last rest from which we woke the peer */
	uint64_t probed_at;
	bool held;
};

/* Where a QP number lives. */
struct route {
	struct link *link;
	uint32_t token;
	int rank;
};

void links_start(void);
void links_stop(void);
/* Waits, with the lock released, until nothing waits for room or the peers stop making any. */
void links_linger(void);
void links_run_timers(uint64_t now);

/* Handles some input, or briefly one packet of each peer, and sends what waited. True if it did either. */
bool links_progress(bool briefly);
/* Handles all that has arrived, as hardware would have done before the verb that calls this. */
void links_settle(void);
/* Needs no lock. It may err towards true. */
bool links_may_have_work(void);
/* Stops watching the quiet rings, and makes a last check for work after a change of rest. */
bool links_quiet(bool forget);

/* False if no process on that LID has the number. */
bool route_find(struct route *route, uint16_t lid, uint32_t number);
bool route_is_alive(const struct route *route, uint64_t now);

/* Hands the packet that was reserved in link->out to the peer. */
void link_publish(struct link *link, const struct packet *header);
void link_wait(struct link *link, struct waiter *waiter);

static inline bool link_is_clear(const struct link *link)
{
	return list_empty(&link->waiters);
}

/*
 * Sends a packet of at most MAX_MTU bytes behind all that waits. If it must wait too, a copy does.
 * False if there is no memory for the copy.
 */
bool link_send(struct link *link, const struct packet *header, const void *payload);

#endif
