/* A hash table from addresses to nodes of one size. The caller holds the lock. */
#pragma once

#include "ledger.h"

struct node {
	struct node *next;
	const void *key;
};

struct table {
	size_t node_size, count, bucket_count;
	struct node **buckets, *spare;
};

void *table_find(const struct table *table, const void *key);
/* Returns a zeroed node that is in the table, or NULL after marking the record incomplete. */
void *table_add(struct table *table, const void *key);
void table_link(struct table *table, struct node *node);
void table_unlink(struct table *table, struct node *node);
/* Takes back a node that is not in the table. */
void table_recycle(struct table *table, struct node *node);
void table_forget(struct table *table);

static inline size_t hash_address(const void *address)
{
	return ((uint64_t)(uintptr_t)address * 0x9e3779b97f4a7c15u) >> 32;
}

/* A filter tells without the lock that an address is certainly not in some set, which keeps the
 * lock off the data path and out of nearly every call of free. */
struct filter {
	uint32_t counts[1 << 14];
};

static inline uint32_t *filter_slot(struct filter *filter, const void *address)
{
	return &filter->counts[hash_address(address) % COUNT_OF(filter->counts)];
}
