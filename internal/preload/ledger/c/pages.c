/* Pages for single heap blocks, so that any touch of a freed one faults. A page costs a hundred times
 * what malloc does, so only the first blocks of each site get them. They are never used again. */
#include "heap.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
	BLOCKS_PER_SITE = 32,
	MAX_BLOCK_SIZE = 256 << 10,
	ARENA_SIZE = 32 << 20,
	MIN_PAGE_SIZE = 4096,
};

static unsigned char *arena;
static size_t page_size, used;
static struct block *block_of_page[ARENA_SIZE / MIN_PAGE_SIZE];
static uint8_t taken[MAX_SITES];

static size_t whole_pages(size_t size)
{
	return (size + page_size - 1) / page_size * page_size;
}

static bool map_arena_locked(void)
{
	KEEP_ERRNO();
	page_size = sysconf(_SC_PAGESIZE);
	STORE(arena, map_memory(ARENA_SIZE));
	if (arena)
		madvise(arena, ARENA_SIZE, MADV_NOHUGEPAGE);
	return arena;
}

void *pages_take_locked(uint16_t site, size_t size, size_t alignment)
{
	if (taken[site] == BLOCKS_PER_SITE || size > MAX_BLOCK_SIZE || alignment > MIN_PAGE_SIZE)
		return NULL;
	if ((!arena && !map_arena_locked()) || whole_pages(size) > ARENA_SIZE - used)
		return NULL;
	void *pages = arena + used;

	taken[site]++;
	used += whole_pages(size);
	return pages;
}

void pages_assign_locked(struct block *block)
{
	size_t first = (bytes_of(block) - arena) / page_size;

	block->paged = true;
	for (size_t i = 0; i < pages_size(block) / page_size; i++)
		STORE(block_of_page[first + i], block);
}

struct block *pages_block(const void *address)
{
	uintptr_t start = (uintptr_t)LOAD(arena), offset = (uintptr_t)address - start;

	return start && offset < ARENA_SIZE ? LOAD(block_of_page[offset / page_size]) : NULL;
}

size_t pages_size(const struct block *block)
{
	return whole_pages(block->size + GUARD_SIZE);
}

bool pages_protect(const struct block *block, int protection)
{
	return mprotect(bytes_of(block), pages_size(block), protection) == 0;
}
