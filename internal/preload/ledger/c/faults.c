/* Failing chosen calls. */
#include "ledger.h"

#include <stdio.h>
#include <stdlib.h>

#define CALL_CLASS(name, version, class) class,
static const uint8_t classes[] = {VERBS_CALLS(CALL_CLASS)};

static struct fault inherited[MAX_FAULTS];
static int inherited_count;
static int armed_count;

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
static int arm_locked(const struct fault *fault)
{
	int slot = record->faults_used;

	if (slot < MAX_FAULTS)
		record->faults_used++;
	else
		for (slot = 0; slot < MAX_FAULTS && record->faults[slot].armed; slot++)
			;
	if (slot == MAX_FAULTS)
		return -1;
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

int fault_arm(const struct fault *fault)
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
	}
}

static bool matches(const struct fault *fault, enum call call)
{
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

static int fire_locked(struct fault *fault, enum call call, struct frame by)
{
	int usual = classes[call] == CLASS_RELEASE || classes[call] == CLASS_POLL ? EIO : ENOMEM;
	int error = fault->error ? fault->error : usual;

	fault->fired++;
	fault->hit = call;
	fault->at = site_locked(KIND_CONTEXT, by);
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
		if (fault->armed && matches(fault, call) && ++fault->seen == fault->nth)
			error = fire_locked(fault, call, by);
	return error;
}
