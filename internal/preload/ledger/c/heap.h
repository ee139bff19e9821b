/* The provider's heap: a block is the provider's if its own code asked for it, whoever frees it. */
#pragma once

#include "table.h"

enum {
	GUARD_SIZE = 16, /* the bytes that follow each block */
};

struct block {
	struct node node;
	size_t size;
	uint16_t made, freed; /* sites; `freed` is 0 while the block lives */
	bool paged;	      /* it has pages of its own */
	bool poisoned;
	struct moment freed_at;
	struct block *younger; /* in quarantine */
};

static inline unsigned char *bytes_of(const struct block *block)
{
	return (unsigned char *)block->node.key;
}

/* blocks.c */

/* An alignment of 0 stands for that of malloc. */
void *block_make(size_t size, size_t alignment, bool zeroed, struct origin origin);
/* These return false for memory that is not the provider's. */
bool block_size(const void *memory, size_t *size);
bool block_free(void *memory, struct origin origin);

/* pages.c */

/* Returns zeroed pages for one block of this site, or NULL if it is to have none. */
void *pages_take_locked(uint16_t site, size_t size, size_t alignment);
void pages_assign_locked(struct block *block);
/* The block in whose pages an address lies, or NULL. It may be that of the parent process. */
struct block *pages_block(const void *address);
size_t pages_size(const struct block *block);
bool pages_protect(const struct block *block, int protection);

/* checkers.c */

/* These tell a sanitizer or valgrind that memory must not be touched, that it may, and that it holds no
 * value. */
void checkers_forbid(const void *memory, size_t size);
void checkers_allow(const void *memory, size_t size);
void checkers_unset(const void *memory, size_t size);

/* heap.c */

void *real_allocate(size_t size, size_t alignment, bool zeroed);
