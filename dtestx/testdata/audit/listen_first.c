/*
 * The C dtestx's server sends its address before it listens, and its client does not retry. This
 * holds the client's connects until the server has listened, which creates the file $LISTENING.
 */
#include <dat2/udat.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	SERVER_QUALIFIER = 31112,
	POLL_MICROSECONDS = 1000
};

DAT_RETURN dat_psp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE evd, DAT_PSP_FLAGS flags,
			  DAT_PSP_HANDLE *psp)
{
	__typeof__(dat_psp_create) *real = dlsym(RTLD_NEXT, "dat_psp_create");
	DAT_RETURN status = real(ia, qualifier, evd, flags, psp);

	if (qualifier == SERVER_QUALIFIER)
		close(creat(getenv("LISTENING"), 0600));
	return status;
}

DAT_RETURN dat_ep_connect(DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR address, DAT_CONN_QUAL qualifier,
			  DAT_TIMEOUT timeout, DAT_COUNT size, const DAT_PVOID data, DAT_QOS qos,
			  DAT_CONNECT_FLAGS flags)
{
	__typeof__(dat_ep_connect) *real = dlsym(RTLD_NEXT, "dat_ep_connect");

	while (access(getenv("LISTENING"), F_OK) != 0)
		usleep(POLL_MICROSECONDS);
	return real(ep, address, qualifier, timeout, size, data, qos, flags);
}
