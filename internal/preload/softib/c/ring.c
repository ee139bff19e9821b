/*
 * Single-writer, single-reader rings.
 *
 * Packets start on cache lines, and the reader polls the mark of the next one. The writer zeroes the
 * mark after a packet before it sets the packet's own, so the reader never sees stale bytes.
 *
 * A ring belongs to two slots, and outlives the processes in them. It is valid after every store, so
 * nobody ever resets it: a new reader goes on from the head, and a new writer finds the tail by
 * following the marks.
 *
 * A ring starts as one page. It grows with its traffic, and shrinks again when idle.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statfs.h>

#include "ring.h"

#define MARK_WRAP 1 /* any other mark but 0 is the distance to the next packet */

#define SMALLEST_RING 4096
#define MODEST_RING (32 * 1024)		/* fits the largest datagram four times */
#define GROWTH_BUDGET (8 * 1024 * 1024) /* for all of a process's rings that are more than modest */
#define LARGEST_FRAGMENT (32 * 1024)
#define PLENTY_OF_SPACE (UINT64_C(1) << 30)

struct ring {
	uint32_t head __attribute__((aligned(CACHE_LINE)));
	uint32_t bytes __attribute__((aligned(CACHE_LINE))); /* backed by memory; 0 means the smallest */
	uint32_t writer_waits;
	unsigned char data[] __attribute__((aligned(CACHE_LINE)));
};

static int64_t grown_bytes;
static bool warned;

void rings_start(void)
{
	grown_bytes = 0;
}

static off_t place_of(uint32_t reader, uint32_t writer)
{
	return ((off_t)reader * SIB_MAX_MEMBERS + writer) * SIB_RING_BYTES;
}

static struct packet *packet_at(struct ring *ring, uint32_t offset)
{
	return (struct packet *)(ring->data + offset);
}

static uint32_t span_of(uint32_t size)
{
	return roundup(sizeof(struct packet) + size, CACHE_LINE);
}

static void warn_once(void)
{
	if (!warned)
		sib_warn(SIB_NO_ROOM " in %s: %m; traffic waits. DTESTX_TMPDIR moves the fabric",
			 sib_fabric_dir());
	warned = true;
}

struct ring *ring_map(uint32_t reader, uint32_t writer)
{
	void *ring = mmap(NULL, SIB_RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, sib.wire_fd,
			  place_of(reader, writer));

	if (ring == MAP_FAILED) {
		warn_once();
		return NULL;
	}
	madvise(ring, SIB_RING_BYTES, MADV_DONTFORK);
	madvise(ring, SIB_RING_BYTES, MADV_DONTDUMP);
	return ring;
}

void ring_unmap(struct ring *ring)
{
	if (ring)
		munmap(ring, SIB_RING_BYTES);
}

bool ring_has_input(struct ring *ring)
{
	return sib_load(&packet_at(ring, sib_load(&ring->head))->mark) != 0;
}

const struct packet *ring_peek(struct ring *ring)
{
	struct packet *packet = packet_at(ring, sib_load(&ring->head));
	uint32_t mark = sib_load(&packet->mark);

	if (mark == MARK_WRAP) {
		sib_store(&ring->head, 0);
		packet = packet_at(ring, 0);
		mark = sib_load(&packet->mark);
	}
	return mark > MARK_WRAP ? packet : NULL;
}

void ring_consume(struct ring *ring, const struct packet *packet)
{
	sib_store(&ring->head, (const unsigned char *)packet - ring->data + packet->mark);
}

bool ring_take_waiting_writer(struct ring *ring)
{
	return sib_load(&ring->writer_waits) && __atomic_exchange_n(&ring->writer_waits, 0, __ATOMIC_SEQ_CST);
}

static uint32_t bytes_of(const struct ring_writer *writer)
{
	return writer->capacity + sizeof(struct ring);
}

static void set_bytes(struct ring_writer *writer, uint32_t bytes)
{
	grown_bytes += (int64_t)MAX(bytes, MODEST_RING) - (int64_t)MAX(bytes_of(writer), MODEST_RING);
	writer->capacity = bytes - sizeof(struct ring);
	sib_store(&writer->ring->bytes, bytes);
	if (bytes > SMALLEST_RING)
		progress_schedule(sib_now() + TRIM_PERIOD);
}

/* Touching a page that a full file system cannot supply would be a SIGBUS. */
static bool back(const struct ring_writer *writer, uint32_t bytes)
{
	int result;

	do
		result = fallocate(sib.wire_fd, 0, place_of(writer->slot, sib.slot), bytes);
	while (result != 0 && errno == EINTR);
	return result == 0 || errno == EOPNOTSUPP;
}

static bool open_writer(struct ring_writer *writer)
{
	if (!back(writer, SMALLEST_RING)) {
		warn_once();
		return false;
	}
	struct ring *ring = writer->ring = ring_map(writer->slot, sib.slot);
	if (!ring)
		return false;
	writer->tail = writer->head = sib_load(&ring->head);
	for (uint32_t mark; (mark = sib_load(&packet_at(ring, writer->tail)->mark));)
		writer->tail = mark == MARK_WRAP ? 0 : writer->tail + mark;
	set_bytes(writer, MAX(sib_load(&ring->bytes), SMALLEST_RING));
	return true;
}

/* Growth for speed alone leaves half of a small file system to the rings that have yet to open. */
static bool space_to_spare(void)
{
	struct statfs fs;

	return fstatfs(sib.wire_fd, &fs) != 0 || fs.f_bavail >= fs.f_blocks / 2 ||
	       (uint64_t)fs.f_bavail * fs.f_bsize >= PLENTY_OF_SPACE;
}

static void try_to_grow(struct ring_writer *writer, uint64_t wanted)
{
	uint32_t bytes = bytes_of(writer);

	if (wanted <= bytes || bytes == SIB_RING_BYTES || writer->refused)
		return;
	while (bytes < MIN(wanted, SIB_RING_BYTES) && (bytes < MODEST_RING || grown_bytes < GROWTH_BUDGET))
		bytes *= 2;
	if (bytes > bytes_of(writer) && space_to_spare() && back(writer, bytes))
		set_bytes(writer, bytes);
	else
		writer->refused = true;
}

uint32_t ring_fragment(struct ring_writer *writer, uint32_t remaining)
{
	if (!writer->ring && !open_writer(writer))
		return MIN(remaining, MAX_MTU);
	try_to_grow(writer, 4 * (uint64_t)span_of(remaining));
	return MIN(remaining, MIN(LARGEST_FRAGMENT, bytes_of(writer) / 4 - 2 * CACHE_LINE));
}

static void wrap(struct ring_writer *writer)
{
	sib_store(&packet_at(writer->ring, 0)->mark, 0);
	sib_store(&packet_at(writer->ring, writer->tail)->mark, MARK_WRAP);
	writer->tail = 0;
}

/* A line always stays free after the tail, for the zero mark. */
static bool fits(const struct ring_writer *writer, uint32_t span)
{
	return writer->tail + span + CACHE_LINE <=
	       (writer->tail < writer->head ? writer->head : writer->capacity);
}

static bool make_room(struct ring_writer *writer, uint32_t span)
{
	writer->head = sib_load(&writer->ring->head);
	if (fits(writer, span) || writer->tail < writer->head)
		return fits(writer, span);
	if (writer->cramped || writer->tail - writer->head > writer->capacity / 2)
		try_to_grow(writer, 4 * bytes_of(writer));
	writer->cramped = false;
	if (!fits(writer, span) && writer->head != 0)
		wrap(writer);
	return fits(writer, span);
}

/* A packet that cannot be split must fit wherever the tail of an empty ring stands. */
static bool admit(struct ring_writer *writer, uint32_t span)
{
	if (!writer->ring && !open_writer(writer))
		return false;
	if (span <= bytes_of(writer) / 4)
		return true;
	if (!back(writer, MODEST_RING)) {
		warn_once();
		return false;
	}
	set_bytes(writer, MODEST_RING);
	return true;
}

struct packet *ring_reserve(struct ring_writer *writer, uint32_t size)
{
	uint32_t span = span_of(size);

	if (!admit(writer, span))
		return NULL;
	if (!writer->used && bytes_of(writer) > SMALLEST_RING)
		progress_schedule(sib_now() + TRIM_PERIOD);
	writer->used = true;
	if (!fits(writer, span) && !make_room(writer, span)) {
		writer->cramped = true;
		sib_store(&writer->ring->writer_waits, 1);
		sib_fence();
		if (!make_room(writer, span))
			return NULL;
	}
	return packet_at(writer->ring, writer->tail);
}

/* The reader had the line last. Unless the writer asks for it early, its next fence waits for it. */
static void claim_line(struct ring_writer *writer, uint32_t offset)
{
	if (offset >= writer->capacity)
		return;
#ifdef __x86_64__
	__asm__("prefetchw %0" : : "m"(writer->ring->data[offset])); /* The builtin only reads here. */
#else
	__builtin_prefetch(&writer->ring->data[offset], true);
#endif
}

void ring_publish(struct ring_writer *writer, const struct packet *header)
{
	const size_t skipped = sizeof(header->mark);
	struct packet *packet = packet_at(writer->ring, writer->tail);
	uint32_t span = span_of(header->size);

	writer->tail += span;
	sib_store(&packet_at(writer->ring, writer->tail)->mark, 0);
	memcpy((char *)packet + skipped, (const char *)header + skipped, sizeof(*header) - skipped);
	sib_store(&packet->mark, span);
	claim_line(writer, writer->tail + CACHE_LINE);
	claim_line(writer, writer->tail + 2 * CACHE_LINE);
}

bool ring_reader_moved(const struct ring_writer *writer)
{
	return writer->ring && sib_load(&writer->ring->head) != writer->head;
}

bool ring_trim(struct ring_writer *writer)
{
	uint32_t bytes = bytes_of(writer);
	bool used = writer->used;

	writer->used = writer->refused = false;
	if (!writer->ring || bytes == SMALLEST_RING)
		return false;
	if (used)
		return true;
	writer->head = sib_load(&writer->ring->head);
	if (writer->head != writer->tail)
		return false; /* The reader is stopped or gone. */
	if (writer->tail != 0) {
		wrap(writer);
		return true;
	}
	set_bytes(writer, SMALLEST_RING);
	fallocate(sib.wire_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		  place_of(writer->slot, sib.slot) + SMALLEST_RING, SIB_RING_BYTES - SMALLEST_RING);
	return false;
}
