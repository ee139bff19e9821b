/* Failing chosen calls, and holding threads at them. */
#include "ledger.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CALL_CLASS(name, version, class) class,
static const uint8_t classes[] = {VERBS_CALLS(CALL_CLASS)};

static struct fault inherited[MAX_FAULTS];
static int inherited_count;
static int armed_count;
static uint32_t serials;

/* The Go side has checked the list: TARGET:NTH:ERRNO:KEEP_ERRNO, all numbers, separated by commas. */
void faults_configure(void)
{
	const char *text = getenv(LEDGER_FAULTS_VARIABLE);
	int target, error, keep_errno, length;
	long long nth;

	while (text && inherited_count < MAX_FAULTS &&
	       sscanf(text, "%d:%lld:%d:%d%n", &target, &nth, &error, &keep_errno, &length) == 4) {
		inherited[inherited_count++] = (struct fault){
			.target = target, .nth = nth, .error = error, .keep_errno = keep_errno};
		text += length + (text[length] == ',');
	}
}

/* A disarmed fault stays in the record until its slot is needed. */
static int arm_locked(struct fault *fault)
{
	int slot = record->faults_used;

	if (slot < MAX_FAULTS)
		record->faults_used++;
	else
		for (slot = 0; slot < MAX_FAULTS && record->faults[slot].armed; slot++)
			;
	if (slot == MAX_FAULTS)
		return -1;
	fault->serial = ++serials;
	record->faults[slot] = *fault;
	record->faults[slot].armed = 1;
	ADD(armed_count, 1);
	return slot;
}

void faults_load_locked(void)
{
	armed_count = 0;
	for (int i = 0; i < inherited_count; i++)
		arm_locked(&inherited[i]);
}

int fault_arm(struct fault *fault)
{
	activate();
	LOCKED();
	return arm_locked(fault);
}

void fault_inspect(int slot, int disarm, struct fault *fault)
{
	LOCKED();
	*fault = record->faults[slot];
	if (disarm && fault->armed) {
		record->faults[slot].armed = 0;
		ADD(armed_count, -1);
		wake_locked();
	}
}

static bool matches(const struct fault *fault, int call)
{
	if (call >= CALL_COUNT)
		return fault->target == call;
	switch (fault->target) {
	case TARGET_ANY:
		return classes[call] == CLASS_SETUP || classes[call] == CLASS_RELEASE;
	case TARGET_SETUP:
		return classes[call] == CLASS_SETUP;
	case TARGET_RELEASE:
		return classes[call] == CLASS_RELEASE;
	case TARGET_SYSTEM:
		return classes[call] == CLASS_SYSTEM;
	}
	return fault->target == call;
}

/* Counts a call towards a fault, and says whether it is the one. */
static bool is_due_locked(struct fault *fault, enum action action, int call)
{
	return fault->armed && fault->action == action && matches(fault, call) &&
	       (!fault->activity || fault->activity == self.activity) &&
	       (!fault->thread || fault->thread == thread_id()) && ++fault->seen == fault->nth;
}

static void mark_fired_locked(struct fault *fault, int call, struct frame by)
{
	fault->fired++;
	fault->hit = call;
	fault->hit_thread = thread_id();
	fault->at = site_locked(KIND_CONTEXT, by);
}

static int fire_locked(struct fault *fault, enum call call, struct frame by)
{
	int usual = classes[call] == CLASS_RELEASE || classes[call] == CLASS_POLL ? EIO : ENOMEM;
	int error = fault->error ? fault->error : usual;

	mark_fired_locked(fault, call, by);
	report_locked((struct incident){
		.what = INCIDENT_INJECTED_FAILURE, .call = call, .at = fault->at, .code = error});
	errno = fault->keep_errno ? 0 : error;
	return error;
}

int fault_check(enum call call, uintptr_t caller)
{
	if (!LOAD(armed_count))
		return 0;
	struct frame by = locate(caller);
	int error = 0;

	if (role_of(by) == ROLE_DEVICE)
		return 0;
	LOCKED();
	for (struct fault *fault = record->faults; fault < record->faults + record->faults_used; fault++)
		if (is_due_locked(fault, ACTION_FAIL, call))
			error = fire_locked(fault, call, by);
	return error;
}

static bool still_armed_locked(const struct fault *fault, uint32_t serial)
{
	return fault->armed && fault->serial == serial;
}

int fault_await_hold(int slot, uint32_t serial)
{
	const struct fault *fault = &record->faults[slot];
	LOCKED();

	while (still_armed_locked(fault, serial) && !fault->fired)
		wait_locked();
	return still_armed_locked(fault, serial) ? fault->hit_thread : 0;
}

static void hold_locked(const struct fault *fault)
{
	bool visiting = self.visiting;

	visit_end();
	wake_locked();
	for (uint32_t serial = fault->serial; still_armed_locked(fault, serial);)
		wait_locked();
	if (visiting)
		visit_begin();
}

/* All holds count the call before one of them waits, so that one which is armed meanwhile does not. */
static void pass(struct point point, enum action action)
{
	if (!LOAD(armed_count) || !point.caller || self.activity == IN_APPLICATION || !LOAD(record))
		return;
	/* This may be any call of the C library, inside the loader too, so it must not refresh the modules.
	 */
	struct frame by = frame_at(point.caller);
	struct fault *due = NULL;

	if (role_of(by) != ROLE_PROVIDER)
		return;
	KEEP_ERRNO();
	LOCKED();
	for (struct fault *fault = record->faults; fault < record->faults + record->faults_used; fault++) {
		if (!is_due_locked(fault, action, point.target))
			continue;
		if (due)
			fault->seen--; /* it takes the next call instead */
		else
			mark_fired_locked(due = fault, point.target, by);
	}
	if (due)
		hold_locked(due);
}

struct point point_enter(int target, uintptr_t caller)
{
	struct point point = {target, caller};

	pass(point, ACTION_HOLD_BEFORE);
	return point;
}

void point_leave(const struct point *point)
{
	pass(*point, ACTION_HOLD_AFTER);
}
