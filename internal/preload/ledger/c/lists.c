/* Lists that the C library allocates for the provider, which must free them. Each counts as a heap block. */
#include "ledger.h"

#include <ifaddrs.h>
#include <netdb.h>

/* Past this many at once, a list goes uncounted. */
static struct {
	const void *list;
	uint16_t site;
} lent[64];

static void list_taken(const void *list, uintptr_t caller)
{
	if (!list || !is_provider(caller))
		return;
	struct frame by = locate(caller);
	LOCKED();

	for (unsigned i = 0; i < COUNT_OF(lent); i++) {
		if (!lent[i].list) {
			lent[i].list = list;
			count_made(lent[i].site = site_locked(KIND_HEAP_BLOCK, by), sizeof(list));
			return;
		}
	}
}

void lists_forget(void)
{
	for (unsigned i = 0; i < COUNT_OF(lent); i++)
		lent[i].list = NULL;
}

static void give_back(const void *list)
{
	if (!list || !LOAD(record))
		return;
	LOCKED();
	for (unsigned i = 0; i < COUNT_OF(lent); i++) {
		if (lent[i].list == list) {
			lent[i].list = NULL;
			count_freed(lent[i].site, sizeof(list));
		}
	}
}

EXPORT int getifaddrs(struct ifaddrs **list)
{
	int status = NEXT(getifaddrs)(list);

	list_taken(status ? NULL : *list, CALLER);
	return status;
}

EXPORT void freeifaddrs(struct ifaddrs *list)
{
	give_back(list);
	NEXT(freeifaddrs)(list);
}

EXPORT int getaddrinfo(const char *node, const char *service, const struct addrinfo *hints,
		       struct addrinfo **list)
{
	int status = NEXT(getaddrinfo)(node, service, hints, list);

	list_taken(status ? NULL : *list, CALLER);
	return status;
}

EXPORT void freeaddrinfo(struct addrinfo *list)
{
	give_back(list);
	NEXT(freeaddrinfo)(list);
}
