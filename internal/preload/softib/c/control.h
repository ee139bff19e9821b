/*
 * The files of a fabric's folder. The Go package includes this header too, so both sides share one
 * layout. Any process may die or stop at any instruction, so each shared change is one atomic step.
 */
#ifndef SOFTIB_CONTROL_H
#define SOFTIB_CONTROL_H

#include <linux/futex.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SIB_MAGIC 0x62697473u
#define SIB_VERSION 4

#define SIB_ENV_FABRIC "DTESTX_FABRIC"
#define SIB_ENV_RANK "DTESTX_FABRIC_RANK"
#define SIB_ENV_LID "DTESTX_FABRIC_LID"
#define SIB_NO_ROOM "no memory for a ring" /* starts a warning that launchers look for */

#define SIB_DEVICE_NAME "soft0"
#define SIB_CONTROL_FILE "control" /* one struct sib_control */
#define SIB_WIRE_FILE "wire"	   /* sparse: a ring for each ordered pair of members */
#define SIB_TRACE_FILE "trace"	   /* struct sib_trace_record, appended */

#define SIB_MAX_MEMBERS 512
#define SIB_RING_BYTES (512 * 1024)
#define SIB_MAX_FAULTS 256
#define SIB_MAX_OUTAGES 256
#define SIB_MAX_TRACE_RECORDS 100000
#define SIB_MAX_CM_BYTES 216

/* The launcher hands out the LIDs up to SIB_RANKED_LIDS. Other processes take one above. */
#define SIB_RANKED_LIDS 0x1000
#define SIB_MAX_LID 0xbfff

/* QP and XRC SRQ numbers are unique in the fabric. A member owns them in blocks.
 * They have 20 bits of the 24 that verbs allows, since each case pays for a table of the owners. */
#define SIB_BLOCK_NUMBERS 64
#define SIB_BLOCKS ((1 << 20) / SIB_BLOCK_NUMBERS)

#define SIB_FOREVER UINT64_MAX
#define SIB_ANY_RANK (-1)
#define SIB_WHOLE_PORT (-1)

#define sib_load(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define sib_store(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define sib_add(place, value) __atomic_fetch_add(place, value, __ATOMIC_SEQ_CST)

enum sib_port_mode {
	SIB_PORT_ACTIVE,
	SIB_PORT_DOWN,
	SIB_PORT_UNMANAGED, /* the link is up, but no subnet manager gave it a LID */
};

/* Whose ways the device has. docs/fabric-adapters.md gives the source of each. */
enum sib_driver {
	SIB_GENERIC,
	SIB_EFA,
	SIB_MLX4,
	SIB_MLX5,
	SIB_IWARP,
};

struct sib_profile {
	uint32_t max_qp, max_qp_wr, max_sge, max_inline, max_rd_atomic;
	uint32_t max_cq, max_cqe, max_mr, max_pd, max_ah, max_srq, max_srq_wr;
	uint32_t max_message, mtu_bytes, port_mode;
	uint32_t driver, vendor_id, part_id;
	uint32_t post_delay; /* in nanoseconds */
	uint64_t max_mr_size;
	bool atomics, ethernet, short_gid, iwarp, no_sender_flags, pins, stale_state;
};

enum sib_action {
	SIB_PASS,
	SIB_DROP,
	SIB_DUPLICATE,
	SIB_DELAY,
	SIB_REORDER,
	SIB_ERROR,
	SIB_TAKE_PORT_DOWN,
	SIB_PARTITION,
	SIB_NO_ERRNO,
};

/* Kinds of traffic, as bit numbers. 1 to 7 are ucm's own operation codes. */
enum sib_traffic {
	SIB_DATA,
	SIB_CM_REQ,
	SIB_CM_REP,
	SIB_CM_REJ_USER,
	SIB_CM_REJ_CM,
	SIB_CM_RTU,
	SIB_CM_DREQ,
	SIB_CM_DREP,
	SIB_FAILED_POST,
};

struct sib_fault {
	uint32_t armed; /* set last */
	uint32_t action, traffic, status;
	int32_t from, to;
	uint64_t first, last;
	uint64_t share; /* out of 1 << 32 */
	uint64_t nanoseconds;
	uint64_t matched, fired;
	char spec[160];
};

/* A port that is down, or a partition between two nodes. */
struct sib_outage {
	uint64_t serial; /* 1 + its place in the order of outages; set last */
	uint64_t until;
	int32_t node, other;
};

/* One process with the device open. It holds a lock on its byte of the wire file. */
struct sib_member {
	uint32_t token; /* names this holder of the slot, 0 if there is none */
	uint32_t incarnation;
	uint32_t lid;
	int32_t rank;
	uint32_t rest; /* how its progress thread waits */
	uint32_t bell; /* the futex on which it waits */
	char pad[40];
	uint64_t pending[SIB_MAX_MEMBERS / 64]; /* the senders whose rings it must look at */
};

struct sib_control {
	uint32_t magic, version;
	struct sib_profile profile;
	char profile_name[32];
	uint64_t seed;
	uint32_t ranks_per_node, tracing;
	uint32_t fault_count, slots_used;
	uint64_t outage_count;
	uint32_t next_ranked_lid, next_rank, next_block, trace_count;
	struct sib_member members[SIB_MAX_MEMBERS] __attribute__((aligned(128)));
	struct sib_outage outages[SIB_MAX_OUTAGES];
	struct sib_fault faults[SIB_MAX_FAULTS];
	uint32_t block_owners[SIB_BLOCKS]; /* tokens */
};

/* Why a traced datagram went nowhere, if no fault is to blame. */
enum sib_loss {
	SIB_NOT_LOST,
	SIB_LOST_NO_ROUTE,
	SIB_LOST_OUTAGE,
	SIB_LOST_NO_RECEIVE,
};

struct sib_trace_record {
	uint64_t time;
	int32_t from, to;
	uint32_t source_qpn, dest_qpn;
	uint16_t source_lid, dest_lid;
	int16_t fault; /* index, or -1 */
	uint8_t loss, length;
	uint8_t data[SIB_MAX_CM_BYTES];
};

static inline uint64_t sib_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline void sib_ring_bell(struct sib_member *member)
{
	sib_add(&member->bell, 1);
	syscall(SYS_futex, &member->bell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static inline void sib_ring_all_bells(struct sib_control *control)
{
	for (uint32_t slot = 0; slot < sib_load(&control->slots_used); slot++)
		sib_ring_bell(&control->members[slot]);
}

static inline void sib_begin_outage(struct sib_control *control, int32_t node, int32_t other, uint64_t until)
{
	uint64_t place = sib_add(&control->outage_count, 1);
	struct sib_outage *outage = &control->outages[place % SIB_MAX_OUTAGES];

	sib_store(&outage->until, 0);
	sib_store(&outage->node, node);
	sib_store(&outage->other, other);
	sib_store(&outage->until, until);
	sib_store(&outage->serial, place + 1);
	sib_ring_all_bells(control);
}

static inline bool sib_outage_is(const struct sib_outage *outage, int32_t node, int32_t other)
{
	int32_t a = sib_load(&outage->node), b = sib_load(&outage->other);

	return (a == node && b == other) || (a == other && b == node);
}

static inline void sib_end_outage(struct sib_control *control, int32_t node, int32_t other)
{
	for (int i = 0; i < SIB_MAX_OUTAGES; i++)
		if (sib_outage_is(&control->outages[i], node, other))
			sib_store(&control->outages[i].until, 0);
	sib_ring_all_bells(control);
}

#endif
