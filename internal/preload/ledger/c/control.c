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
