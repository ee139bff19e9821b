/* Preloaded, this makes a real provider crash or hang, as $PLANTED_BUG says, once it has made an endpoint. */
#include <dlfcn.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <dat2/udat.h>

DAT_RETURN dat_ep_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE receives, DAT_EVD_HANDLE requests,
			 DAT_EVD_HANDLE connections, const DAT_EP_ATTR *attributes, DAT_EP_HANDLE *ep)
{
	__typeof__(dat_ep_create) *real = dlsym(RTLD_NEXT, "dat_ep_create");
	const char *bug = getenv("PLANTED_BUG");

	real(ia, pz, receives, requests, connections, attributes, ep);
	while (bug && strcmp(bug, "hang") == 0)
		pause();
	abort();
}
