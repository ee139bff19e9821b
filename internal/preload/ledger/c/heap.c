/* The C library's allocator, as the provider sees it. */
#include "heap.h"
#include "objects.h"

#include <stdlib.h>
#include <string.h>

void real_free(void *memory)
{
	void (*next)(void *) = memory ? NEXT(free) : NULL;

	if (next)
		next(memory);
}

void *real_allocate(size_t size, size_t alignment, bool zeroed)
{
	void *memory;

	if (alignment)
		return (errno = NEXT(posix_memalign)(&memory, alignment, size)) ? NULL : memory;
	return zeroed ? NEXT(calloc)(1, size) : NEXT(malloc)(size);
}

static void *allocate(size_t size, size_t alignment, bool zeroed, struct origin origin)
{
	PASS_POINT(CALL_alloc, origin.caller);
	return fault_check(CALL_alloc, origin.caller) ? NULL : block_make(size, alignment, zeroed, origin);
}

EXPORT void *malloc(size_t size)
{
	void *(*next)(size_t) = NEXT(malloc);

	if (!is_provider(CALLER))
		return next ? next(size) : NULL;
	return allocate(size, 0, false, ORIGIN);
}

EXPORT void *calloc(size_t count, size_t size)
{
	void *(*next)(size_t, size_t) = NEXT(calloc);
	size_t total;

	if (!is_provider(CALLER) || __builtin_mul_overflow(count, size, &total))
		return next ? next(count, size) : NULL;
	return allocate(total, 0, true, ORIGIN);
}

static void release(void *memory, struct origin origin)
{
	if (memory && !block_free(memory, origin) && !object_quarantine(memory))
		real_free(memory);
}

/* A block always moves, so that a pointer into the old one is always stale. */
EXPORT void *realloc(void *memory, size_t size)
{
	size_t old_size = 0;

	if (memory ? !block_size(memory, &old_size) : !is_provider(CALLER))
		return NEXT(realloc)(memory, size);
	if (memory && !size) {
		release(memory, ORIGIN);
		return NULL;
	}
	activate();
	void *moved = allocate(size, 0, false, ORIGIN);

	if (moved && memory) {
		memcpy(moved, memory, old_size < size ? old_size : size);
		release(memory, ORIGIN);
	}
	return moved;
}

EXPORT int posix_memalign(void **memory, size_t alignment, size_t size)
{
	if (!is_provider(CALLER) || alignment < sizeof(void *) || (alignment & (alignment - 1)))
		return NEXT(posix_memalign)(memory, alignment, size);
	void *made = allocate(size, alignment, false, ORIGIN);

	if (!made)
		return ENOMEM;
	*memory = made;
	return 0;
}

EXPORT char *(strdup)(const char *text)
{
	if (!is_provider(CALLER))
		return NEXT(strdup)(text);
	char *copy = allocate(strlen(text) + 1, 0, false, ORIGIN);

	return copy ? strcpy(copy, text) : NULL;
}

EXPORT void free(void *memory)
{
	PASS_POINT(POINT_free, CALLER);
	release(memory, ORIGIN);
}
