#include "table.h"

#include <string.h>
#include <sys/mman.h>

enum {
	FIRST_BUCKETS = 512,
	SLAB_NODES = 128
};

static struct node **bucket(const struct table *table, const void *key)
{
	return &table->buckets[hash_address(key) & (table->bucket_count - 1)];
}

void *table_find(const struct table *table, const void *key)
{
	struct node *node = table->buckets ? *bucket(table, key) : NULL;

	while (node && node->key != key)
		node = node->next;
	return node;
}

void table_link(struct table *table, struct node *node)
{
	node->next = *bucket(table, node->key);
	*bucket(table, node->key) = node;
	table->count++;
}

void table_unlink(struct table *table, struct node *node)
{
	struct node **link = bucket(table, node->key);

	while (*link != node)
		link = &(*link)->next;
	*link = node->next;
	table->count--;
}

void table_recycle(struct table *table, struct node *node)
{
	node->next = table->spare;
	table->spare = node;
}

/* If there is no memory, the chains just get longer. */
static void grow(struct table *table)
{
	struct table old = *table;
	size_t count = old.buckets ? 4 * old.bucket_count : FIRST_BUCKETS;
	struct node **buckets = map_memory(count * sizeof(*buckets));

	if (!buckets)
		return;
	table->buckets = buckets;
	table->bucket_count = count;
	table->count = 0;
	for (size_t i = 0; i < old.bucket_count; i++) {
		for (struct node *node = old.buckets[i], *next; node; node = next) {
			next = node->next;
			table_link(table, node);
		}
	}
	if (old.buckets)
		munmap(old.buckets, old.bucket_count * sizeof(*buckets));
}

static void add_slab(struct table *table)
{
	char *slab = map_memory(SLAB_NODES * table->node_size);

	for (size_t i = 0; slab && i < SLAB_NODES; i++)
		table_recycle(table, (struct node *)(slab + i * table->node_size));
}

void *table_add(struct table *table, const void *key)
{
	if (table->count >= table->bucket_count)
		grow(table);
	if (!table->spare)
		add_slab(table);
	if (!table->spare || !table->buckets) {
		record->incomplete = 1;
		return NULL;
	}
	struct node *node = table->spare;

	table->spare = node->next;
	memset(node, 0, table->node_size);
	node->key = key;
	table_link(table, node);
	return node;
}

void table_forget(struct table *table)
{
	*table = (struct table){.node_size = table->node_size};
}
