/*
 * Each resolution gets a new address handle, and only freeing the endpoint or closing the adapter
 * destroys them. Nothing is left at the end, so only a count taken on the way can show the bug.
 */
#include "mutant.h"

#include <pthread.h>

enum {
	MAX_PILE = 4096
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	DAT_EP_HANDLE ep;
	struct ibv_ah *ah;
} pile[MAX_PILE];
static int height;

ON_EVENT(got)
{
	DAT_IB_ADDR_HANDLE *route = &got->extension->remote_ah;

	if ((int)got->number != DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED ||
	    !BUG("lifecycle/address-handles-pile-up"))
		return;
	/* ucm keeps the LID where an IPv6 address has its port. */
	struct ibv_ah_attr path = {.dlid = ntohs(route->ia_addr.sin6_port), .port_num = 1};

	pthread_mutex_lock(&lock);
	if (height < MAX_PILE) {
		route->ah = ibv_create_ah(route->ah->pd, &path);
		pile[height].ep = got->connection->ep_handle;
		pile[height++].ah = route->ah;
	}
	pthread_mutex_unlock(&lock);
}

/* NULL stands for every endpoint. */
static void destroy_handles_of(DAT_EP_HANDLE ep)
{
	pthread_mutex_lock(&lock);
	for (int i = height - 1; i >= 0; i--) {
		if (ep && pile[i].ep != ep)
			continue;
		ibv_destroy_ah(pile[i].ah);
		pile[i] = pile[--height];
	}
	pthread_mutex_unlock(&lock);
}

WRAP(ep_free, DAT_EP_HANDLE ep)
{
	destroy_handles_of(ep);
	return next_ep_free(ep);
}

WRAP(ia_close, DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags)
{
	destroy_handles_of(NULL);
	return next_ia_close(ia, flags);
}
