/* The provider's heap: a block is the provider's if its own code asked for it, whoever frees it. */
#include "objects.h"

#include <stdlib.h>
#include <string.h>

struct block {
	struct node node;
	size_t size;
	uint16_t site;
};

static struct table blocks = {.node_size = sizeof(struct block)};
static struct filter tracked;

void heap_forget(void)
{
	table_forget(&blocks);
	memset(&tracked, 0, sizeof(tracked));
}

void real_free(void *memory)
{
	void (*next)(void *) = memory ? NEXT(free) : NULL;

	if (next)
		next(memory);
}

static void *track(void *memory, size_t size, uintptr_t caller)
{
	if (!memory)
		return NULL;
	struct frame by = locate(caller);
	LOCKED();
	struct block *block = table_add(&blocks, memory);

	if (block) {
		block->size = size;
		block->site = site_locked(KIND_HEAP_BLOCK, by);
		count_made(block->site, size);
		ADD(*filter_slot(&tracked, memory), 1);
	}
	return memory;
}

/* Returns the block's size, or 0 if it is not the provider's. */
static size_t untrack(const void *memory)
{
	if (!LOAD(*filter_slot(&tracked, memory)))
		return 0;
	LOCKED();
	struct block *block = table_find(&blocks, memory);

	if (!block)
		return 0;
	size_t size = block->size;

	count_freed(block->site, size);
	ADD(*filter_slot(&tracked, memory), -1);
	table_unlink(&blocks, &block->node);
	table_recycle(&blocks, &block->node);
	return size;
}

EXPORT void *malloc(size_t size)
{
	void *(*next)(size_t) = NEXT(malloc);

	if (!is_provider(CALLER))
		return next ? next(size) : NULL;
	return fault_check(CALL_alloc, CALLER) ? NULL : track(next(size), size, CALLER);
}

EXPORT void *calloc(size_t count, size_t size)
{
	void *(*next)(size_t, size_t) = NEXT(calloc);

	if (!is_provider(CALLER))
		return next ? next(count, size) : NULL;
	return fault_check(CALL_alloc, CALLER) ? NULL : track(next(count, size), count * size, CALLER);
}

EXPORT void *realloc(void *memory, size_t size)
{
	bool providers = is_provider(CALLER);

	if (providers && size && fault_check(CALL_alloc, CALLER))
		return NULL;
	/* The old address is anybody's once realloc has moved the block. */
	size_t old_size = memory ? untrack(memory) : 0;
	void *moved = NEXT(realloc)(memory, size);

	if (!moved && size && old_size)
		track(memory, old_size, CALLER);
	return providers || old_size ? track(moved, size, CALLER) : moved;
}

EXPORT int posix_memalign(void **memory, size_t alignment, size_t size)
{
	bool providers = is_provider(CALLER);
	int error = providers ? fault_check(CALL_alloc, CALLER) : 0;

	if (!error && !(error = NEXT(posix_memalign)(memory, alignment, size)) && providers)
		track(*memory, size, CALLER);
	return error;
}

EXPORT char *strdup(const char *text)
{
	if (!is_provider(CALLER))
		return NEXT(strdup)(text);
	return fault_check(CALL_alloc, CALLER) ? NULL : track(NEXT(strdup)(text), strlen(text) + 1, CALLER);
}

EXPORT void free(void *memory)
{
	if (!memory)
		return;
	untrack(memory);
	if (!object_quarantine(memory))
		real_free(memory);
}
