/* The life of a heap block. It starts filled with a pattern, and guard bytes follow it. Once freed it
 * is not reused: a block with pages of its own is protected for good, and any other waits in quarantine. */
#include "heap.h"

#include <string.h>
#include <sys/mman.h>

enum {
	/* As a pointer each pattern faults, and as a mutex of glibc it is refused at once. */
	FRESH = 0xa5,
	POISON = 0xdc,
	GUARD = 0xbd,
	/* Providers make large tables that they hardly touch, and each page would cost a fault. */
	MAX_FILL = 16 << 10,
	/* What glibc overwrites in a freed block. Providers tell a dead handle by it. */
	HEADER_SIZE = 16,
	QUARANTINE_BLOCKS = 1024,
	QUARANTINE_BYTES = 8 << 20,
};

static struct table blocks = {.node_size = sizeof(struct block)};
static struct filter tracked;

static struct quarantine {
	struct block *oldest, *youngest;
	size_t blocks, bytes;
} quarantine;

void heap_forget(void)
{
	table_forget(&blocks);
	memset(&tracked, 0, sizeof(tracked));
	quarantine = (struct quarantine){0};
}

static size_t at_most(size_t size, size_t limit)
{
	return size < limit ? size : limit;
}

static void report_block_locked(enum incident_type what, const struct block *block, uint16_t at)
{
	report_locked((struct incident){
		.what = what,
		.kind = KIND_HEAP_BLOCK,
		.call = CALL_alloc,
		.at = at,
		.made = block->made,
		.freed = block->freed,
		.handle = (uintptr_t)block->node.key,
		.size = block->size,
	});
}

/* Says whether the pattern was damaged, and mends it so that one write is reported once. */
static bool mend(unsigned char *bytes, size_t size, int pattern)
{
	if (!size || (bytes[0] == pattern && memcmp(bytes, bytes + 1, size - 1) == 0))
		return false;
	memset(bytes, pattern, size);
	return true;
}

static void forbid_tail(const struct block *block)
{
	checkers_forbid(bytes_of(block) + block->size,
			block->paged ? pages_size(block) - block->size : GUARD_SIZE);
}

static bool mend_guard(const struct block *block)
{
	checkers_allow(bytes_of(block) + block->size, GUARD_SIZE);
	bool damaged = mend(bytes_of(block) + block->size, GUARD_SIZE, GUARD);

	forbid_tail(block);
	return damaged;
}

static void check_locked(const struct block *block)
{
	if (!block->freed && mend_guard(block))
		report_block_locked(INCIDENT_OVERRUN, block, 0);
	if (block->poisoned && mend(bytes_of(block), at_most(block->size, MAX_FILL), POISON))
		report_block_locked(INCIDENT_USE_AFTER_FREE, block, 0);
}

__attribute__((destructor)) void heap_check(void)
{
	if (!LOAD(record))
		return;
	LOCKED();
	for (size_t i = 0; i < blocks.bucket_count; i++)
		for (struct node *node = blocks.buckets[i]; node; node = node->next)
			check_locked((struct block *)node);
}

static void *take_pages(size_t size, size_t alignment, struct frame by, uint16_t *site)
{
	LOCKED();
	*site = site_locked(KIND_HEAP_BLOCK, by);
	return pages_take_locked(*site, size + GUARD_SIZE, alignment);
}

void *block_make(size_t size, size_t alignment, bool zeroed, struct origin origin)
{
	if (size > PTRDIFF_MAX) {
		errno = ENOMEM;
		return NULL;
	}
	uint16_t site;
	unsigned char *pages = take_pages(size, alignment, with_outer(locate(origin.caller), origin), &site);
	unsigned char *memory = pages ? pages : real_allocate(size + GUARD_SIZE, alignment, zeroed);

	if (!memory)
		return NULL;
	if (!zeroed) {
		memset(memory, FRESH, at_most(size, MAX_FILL));
		checkers_unset(memory, size);
	}
	memset(memory + size, GUARD, GUARD_SIZE);
	LOCKED();
	struct block *block = table_add(&blocks, memory);

	if (!block)
		return pages ? NULL : memory;
	block->size = size;
	block->made = site;
	if (pages)
		pages_assign_locked(block);
	forbid_tail(block);
	count_made(site, size);
	if (!self.allocated && self.activity > IN_PROVIDER_THREAD)
		record->allocating_calls[self.activity]++;
	self.allocated = true;
	ADD(*filter_slot(&tracked, memory), 1);
	return memory;
}

/* The pages of a parent process are not in the table, and must not reach the C library either. */
static const struct block *paged_block_at(const void *memory)
{
	const struct block *block = pages_block(memory);

	return block && block->node.key == memory ? block : NULL;
}

static bool may_be_block(const void *memory)
{
	return LOAD(*filter_slot(&tracked, memory)) || paged_block_at(memory);
}

bool block_size(const void *memory, size_t *size)
{
	if (!may_be_block(memory))
		return false;
	LOCKED();
	const struct block *block = paged_block_at(memory) ?: table_find(&blocks, memory);

	if (block)
		*size = block->size;
	return block;
}

static void quarantine_locked(struct block *block)
{
	/* Poison could not tell a thread that lost a race from one that follows a stale pointer. */
	block->poisoned = visit_is_alone();
	if (block->poisoned)
		memset(bytes_of(block), POISON, at_most(block->size, MAX_FILL));
	*(quarantine.oldest ? &quarantine.youngest->younger : &quarantine.oldest) = block;
	quarantine.youngest = block;
	quarantine.blocks++;
	quarantine.bytes += block->size;
}

/* Returns memory to free once the lock is dropped, or NULL if the quarantine is within its bounds. */
static void *evict(void)
{
	LOCKED();
	if (quarantine.blocks <= QUARANTINE_BLOCKS && quarantine.bytes <= QUARANTINE_BYTES)
		return NULL;
	struct block *block = quarantine.oldest;
	void *memory = bytes_of(block);

	check_locked(block);
	quarantine.oldest = block->younger;
	quarantine.blocks--;
	quarantine.bytes -= block->size;
	ADD(*filter_slot(&tracked, memory), -1);
	table_unlink(&blocks, &block->node);
	table_recycle(&blocks, &block->node);
	return memory;
}

static bool retire(void *memory, struct frame by)
{
	LOCKED();
	struct block *block = table_find(&blocks, memory);

	if (!block)
		return paged_block_at(memory);
	uint16_t site = site_locked(KIND_HEAP_BLOCK, by);

	if (block->freed) {
		report_block_locked(INCIDENT_DOUBLE_FREE, block, site);
		return true;
	}
	check_locked(block);
	count_freed(block->made, block->size);
	block->freed = site;
	block->freed_at = visit_moment();
	memset(memory, POISON, at_most(block->size, HEADER_SIZE));
	if (!block->paged)
		quarantine_locked(block);
	else if (signals_handle_faults())
		pages_protect(block, PROT_NONE);
	return true;
}

bool block_free(void *memory, struct origin origin)
{
	if (!may_be_block(memory))
		return false;
	KEEP_ERRNO();
	if (!LOAD(record))
		return true; /* a child of fork, which has only its parent's blocks */
	if (!retire(memory, with_outer(locate(origin.caller), origin)))
		return false;
	for (void *old; (old = evict());)
		real_free(old);
	return true;
}

bool heap_holds(const void *address)
{
	const struct block *block = pages_block(address);

	return block && block->freed;
}

/* The block is as it was, so the provider goes on as it would without the ledger. */
bool heap_touched(const void *address, struct frame by)
{
	const struct block *block = pages_block(address);
	LOCKED();

	if (record && table_find(&blocks, block->node.key) && !visit_raced(block->freed_at))
		report_block_locked(INCIDENT_USE_AFTER_FREE, block, site_locked(KIND_HEAP_BLOCK, by));
	return pages_protect(block, PROT_READ | PROT_WRITE);
}
