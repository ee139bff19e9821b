/* Ports that are down, partitions, and the port events that they cause. */
#include "objects.h"

static struct {
	uint64_t outages_seen;
	bool down; /* as the last event said */
} port;

/* When the outages of a node's port, or between two nodes, end. 0 if there is none now. */
static uint64_t outage_end(int node, int other)
{
	uint64_t count = MIN(sib_load(&sib.control->outage_count), SIB_MAX_OUTAGES), end = 0;

	for (uint64_t i = 0; i < count; i++) {
		const struct sib_outage *outage = &sib.control->outages[i];

		if (sib_outage_is(outage, node, other))
			end = MAX(end, sib_load(&outage->until));
	}
	return end && end > sib_now() ? end : 0;
}

bool port_is_active(void)
{
	return sib.profile.port_mode == SIB_PORT_ACTIVE && !outage_end(sib.node, SIB_WHOLE_PORT);
}

bool outage_separates(int rank)
{
	if (sib.profile.port_mode != SIB_PORT_ACTIVE)
		return true;
	if (!sib_load(&sib.control->outage_count))
		return false;
	int node = rank / sib.control->ranks_per_node;
	return outage_end(sib.node, SIB_WHOLE_PORT) || outage_end(node, SIB_WHOLE_PORT) ||
	       outage_end(sib.node, node);
}

bool sib_reachable(int rank)
{
	sib_lock();
	bool reachable = process_attach() && !outage_separates(rank);
	sib_unlock();
	return reachable;
}

void port_start(void)
{
	port.outages_seen = sib_load(&sib.control->outage_count);
	port.down = outage_end(sib.node, SIB_WHOLE_PORT) != 0;
}

static void report(bool down)
{
	if (down == port.down)
		return;
	port.down = down;
	list_each(node, &sib.contexts)
		raise_port_event(container_of(node, struct context, object.node),
				 down ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE);
}

void port_watch(void)
{
	uint64_t count = sib_load(&sib.control->outage_count);

	/* Reading the history shows an outage that was over before this thread woke. */
	for (; port.outages_seen < count; port.outages_seen++) {
		const struct sib_outage *outage = &sib.control->outages[port.outages_seen % SIB_MAX_OUTAGES];

		if (sib_load(&outage->serial) <= port.outages_seen && port.outages_seen + 1 == count)
			break; /* Its writer rings again when it is done. */
		if (sib_load(&outage->serial) > port.outages_seen &&
		    sib_outage_is(outage, sib.node, SIB_WHOLE_PORT))
			report(true);
	}
	uint64_t end = outage_end(sib.node, SIB_WHOLE_PORT);
	report(end != 0);
	if (end)
		progress_schedule(end);
}
