/* Counting in the record: totals, sites and incidents. */
#include "ledger.h"

#include <string.h>

enum {
	INDEX_SIZE = 2 * MAX_SITES,
	FIRST_OVERFLOW_SITE = 1
};

static uint16_t site_index[INDEX_SIZE];

void sites_reset(void)
{
	memset(site_index, 0, sizeof(site_index));
	for (int kind = 0; kind < KIND_COUNT; kind++)
		record->sites[FIRST_OVERFLOW_SITE + kind].kind = kind;
	record->sites_used = FIRST_OVERFLOW_SITE + KIND_COUNT;
}

uint16_t site_locked(enum kind kind, struct frame frame)
{
	size_t slot = (frame.offset * 31 + self.activity * 257 + kind) % INDEX_SIZE;

	for (; site_index[slot]; slot = (slot + 1) % INDEX_SIZE) {
		const struct site *site = &record->sites[site_index[slot]];

		if (site->frame.offset == frame.offset && site->frame.module == frame.module &&
		    site->frame.outer == frame.outer && site->kind == kind && site->activity == self.activity)
			return site_index[slot];
	}
	if (record->sites_used == MAX_SITES)
		return FIRST_OVERFLOW_SITE + kind;
	record->sites[record->sites_used] =
		(struct site){.frame = frame, .kind = kind, .activity = self.activity};
	return site_index[slot] = record->sites_used++;
}

/* The counts are atomic because close, which a signal handler may call, cannot take the lock. */
static void rise(enum kind kind, int64_t amount)
{
	struct count *count = &record->totals.counts[kind];
	int64_t live = ADD(count->live, amount), peak = LOAD(count->peak);

	ADD(count->made, amount);
	while (live > peak && !__atomic_compare_exchange_n(&count->peak, &peak, live, true, __ATOMIC_RELAXED,
							   __ATOMIC_RELAXED))
		;
}

static void fall(enum kind kind, int64_t amount)
{
	ADD(record->totals.counts[kind].live, -amount);
	ADD(record->totals.counts[kind].freed, amount);
}

void count_made(uint16_t site, size_t bytes)
{
	rise(record->sites[site].kind, 1);
	ADD(record->sites[site].live, 1);
	if (bytes) {
		record->sites[site].size = bytes;
		rise(KIND_HEAP_BYTE, bytes);
		ADD(record->sites[site].live_bytes, bytes);
	}
}

void count_freed(uint16_t site, size_t bytes)
{
	fall(record->sites[site].kind, 1);
	ADD(record->sites[site].live, -1);
	if (bytes) {
		fall(KIND_HEAP_BYTE, bytes);
		ADD(record->sites[site].live_bytes, -(int64_t)bytes);
	}
}

/* Misuses have a list of their own, so that no flood of device errors can crowd them out. */
void report_locked(struct incident incident)
{
	bool misuse = incident.what < INCIDENT_FAILED_CALL;
	struct incidents *incidents = misuse ? &record->misuses : &record->troubles;

	record->totals.misuses += misuse;
	for (uint32_t i = 0; i < incidents->used; i++) {
		if (memcmp(&incidents->list[i], &incident, offsetof(struct incident, count)) == 0) {
			incidents->list[i].count++;
			return;
		}
	}
	if (incidents->used == MAX_INCIDENTS) {
		incidents->dropped++;
		return;
	}
	incident.count = 1;
	incidents->list[incidents->used] = incident;
	ADD(incidents->used, 1);
}
