/*
 * A visit is one stretch of a thread's work in the provider: a DAT call, or what a provider's thread
 * does between two sleeps.
 *
 * A thread that uses a block which another freed during its visit has lost a race, and on the next run
 * it may win. If it freed the block itself, or came later, it follows a stale pointer. Only that is
 * reported, so that a verdict does not depend on the scheduler. A hold ends a visit, and so a race
 * that a hold forces is reported too.
 */
#include "ledger.h"

static uint64_t frees;
static int visitors;

void visits_forget(void)
{
	visitors = self.visiting;
}

void visit_begin(void)
{
	if (!self.visiting)
		ADD(visitors, 1);
	self.visiting = true;
	self.since = LOAD(frees);
}

void visit_end(void)
{
	if (self.visiting)
		ADD(visitors, -1);
	self.visiting = false;
}

bool visit_is_alone(void)
{
	return LOAD(visitors) == self.visiting;
}

struct moment visit_moment(void)
{
	return (struct moment){.serial = ADD(frees, 1), .thread = &self};
}

bool visit_raced(struct moment moment)
{
	return self.visiting && moment.thread != &self && moment.serial > self.since;
}
