/* The locked-memory limit, counted as the kernel counts it: each object pays for every page that it touches.
 */
#include <sys/resource.h>

#include "objects.h"

static uint64_t pinned_pages;

int pin(struct object *object, uintptr_t start, uint64_t bytes)
{
	struct rlimit limit;

	if (!sib.profile.pins || !bytes)
		return 0;
	uint64_t page = sysconf(_SC_PAGESIZE), pages = (start + bytes - 1) / page - start / page + 1;
	if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0)
		return errno;
	if (!limit.rlim_cur)
		return EPERM;
	if (pinned_pages + pages > limit.rlim_cur / page)
		return ENOMEM;
	unpin(object);
	pinned_pages += object->pages = pages;
	return 0;
}

void unpin(struct object *object)
{
	pinned_pages -= object->pages;
	object->pages = 0;
}

void pins_forget(void)
{
	pinned_pages = 0;
}
