/* What a process may ask of its own ledger. */
#include "ledger.h"

#include <string.h>

static void snapshot(struct totals *totals, struct attributes *seen)
{
	activate();
	LOCKED();
	*totals = record->totals;
	*seen = attributes;
}

static void copy(struct record *out)
{
	activate();
	LOCKED();
	memcpy(out, record, sizeof(*out));
}

static void finish(void)
{
	/* A provider that stays loaded has not been waited for, and its threads would count as left over. */
	if (LOAD(record) && LOAD(record->ias_open) <= 0)
		await_leaving_threads();
	heap_check();
	mark_exited();
}

EXPORT const struct control dtestx_ledger_control = {
	.version = LEDGER_VERSION,
	.size = sizeof(struct record),
	.snapshot = snapshot,
	.copy = copy,
	.arm = fault_arm,
	.await_hold = fault_await_hold,
	.inspect = fault_inspect,
	.finish = finish,
};
