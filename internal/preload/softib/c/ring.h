/* A ring carries packets from one slot to another, through the wire file. */
#ifndef SOFTIB_RING_H
#define SOFTIB_RING_H

#include "packet.h"
#include "process.h"

#define CACHE_LINE 64
#define TRIM_PERIOD (250 * MILLISECOND)

struct ring;

struct ring_writer {
	struct ring *ring; /* NULL until the first packet */
	uint32_t slot;	   /* the reader's */
	uint32_t tail, head, capacity;
	bool cramped; /* it ran full in this lap */
	bool refused; /* it may not grow until the next trim */
	bool used;    /* since the last trim */
};

/* Maps the ring between two slots. Returns NULL if that fails. */
struct ring *ring_map(uint32_t reader, uint32_t writer);
void ring_unmap(struct ring *ring);

/* The next packet, or NULL. It stays until ring_consume. */
const struct packet *ring_peek(struct ring *ring);
void ring_consume(struct ring *ring, const struct packet *packet);
/* Needs no lock. */
bool ring_has_input(struct ring *ring);
/* True once after the writer ran out of room. A fence must come between ring_consume and this. */
bool ring_take_waiting_writer(struct ring *ring);

/* How much of a message's remaining bytes the next packet should carry. */
uint32_t ring_fragment(struct ring_writer *writer, uint32_t remaining);
/* Room for a packet with that much payload, or NULL if the ring is full. */
struct packet *ring_reserve(struct ring_writer *writer, uint32_t size);
/* Fills in the reserved packet's header, and hands the packet to the reader. */
void ring_publish(struct ring_writer *writer, const struct packet *header);
bool ring_reader_moved(const struct ring_writer *writer);
/* Gives back the memory of an idle ring, in steps. True if it should be called again. */
bool ring_trim(struct ring_writer *writer);
void rings_start(void);

/* copy.c */

void copy_to_ring(void *to, const void *from, size_t size);

#endif
