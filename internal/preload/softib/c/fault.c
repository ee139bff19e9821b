/* Matching traffic against the fabric's faults, and the trace of connection messages. */
#include <fcntl.h>

#include "objects.h"

/* The finaliser of SplitMix64. */
static uint64_t mix(uint64_t value)
{
	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

uint64_t seeded_draw(uint32_t stream, uint64_t place)
{
	return mix(mix(sib.control->seed + stream) + place);
}

static bool matches(const struct sib_fault *fault, enum sib_traffic traffic, int rank)
{
	return sib_load(&fault->armed) && sib_load(&fault->traffic) & 1 << traffic &&
	       (fault->from == SIB_ANY_RANK || fault->from == sib.rank) &&
	       (fault->to == SIB_ANY_RANK || fault->to == rank) &&
	       (fault->action != SIB_PARTITION || rank >= 0);
}

/* Whether a share takes a match depends on the seed and the match's number alone, so a run can be replayed.
 */
static bool picks(const struct sib_fault *fault, uint32_t index, uint64_t match)
{
	return match >= fault->first && match <= fault->last &&
	       seeded_draw(index + 1, match) >> 32 < fault->share;
}

static void fire(struct sib_fault *fault, int rank)
{
	sib_add(&fault->fired, 1);
	if (fault->action != SIB_TAKE_PORT_DOWN && fault->action != SIB_PARTITION)
		return;
	int other = fault->action == SIB_PARTITION ? rank / (int)sib.control->ranks_per_node : SIB_WHOLE_PORT;
	sib_begin_outage(sib.control, sib.node, other,
			 fault->nanoseconds ? sib_now() + fault->nanoseconds : SIB_FOREVER);
}

/* Every fault counts the message, and the first one that picks it acts. */
const struct sib_fault *fault_pick(enum sib_traffic traffic, int rank)
{
	uint32_t count = MIN(sib_load(&sib.control->fault_count), SIB_MAX_FAULTS);
	struct sib_fault *chosen = NULL;

	for (uint32_t index = 0; index < count; index++) {
		struct sib_fault *fault = &sib.control->faults[index];

		if (matches(fault, traffic, rank) && picks(fault, index, sib_add(&fault->matched, 1) + 1) &&
		    !chosen)
			chosen = fault;
	}
	if (chosen)
		fire(chosen, rank);
	return chosen;
}

int finish_post(int error)
{
	bool silent = error && fault_pick(SIB_FAILED_POST, SIB_ANY_RANK);

	sib_unlock_with(error);
	if (silent)
		errno = 0;
	return error;
}

void trace_datagram(struct sib_trace_record *record, const struct packet *header, const void *payload)
{
	if (!sib.control->tracing || sib_add(&sib.control->trace_count, 1) >= SIB_MAX_TRACE_RECORDS)
		return;
	record->time = sib_now();
	record->source_lid = header->source_lid;
	record->source_qpn = header->source_qpn;
	record->dest_qpn = header->dest_qpn;
	record->length = MIN(header->size, sizeof(record->data));
	memcpy(record->data, payload, record->length);

	int fd = process_open_file(SIB_TRACE_FILE, O_WRONLY | O_APPEND | O_CREAT);
	if (fd < 0 || write(fd, record, sizeof(*record)) != sizeof(*record))
		sib_warn("a connection message is missing from the trace: %m");
	if (fd >= 0)
		close(fd);
}
