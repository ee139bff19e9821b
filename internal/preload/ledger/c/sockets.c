/* Failing the provider's socket calls. Those that make a descriptor are in descriptors.c. */
#include "ledger.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/uio.h>

static bool is_ipv4(__CONST_SOCKADDR_ARG address)
{
	return address.__sockaddr__->sa_family == AF_INET;
}

static void note_no_port(void)
{
	if (record)
		STORE(record->shortage, EADDRNOTAVAIL);
}

EXPORT int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
	PASS_POINT(CALL_bind, CALLER);
	if (SYSTEM_FAULT(bind))
		return -1;
	int status = NEXT(bind)(fd, address, size);

	if (status && errno == EADDRINUSE && is_ipv4(address) && address.__sockaddr_in__->sin_port == 0)
		note_no_port();
	return status;
}

EXPORT int listen(int fd, int backlog)
{
	PASS_POINT(CALL_listen, CALLER);
	return SYSTEM_FAULT(listen) ? -1 : NEXT(listen)(fd, backlog);
}

EXPORT int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
	PASS_POINT(CALL_connect, CALLER);
	if (SYSTEM_FAULT(connect))
		return -1;
	int status = NEXT(connect)(fd, address, size);

	/* Over IPv4 this means that no local port is free. IPv6 also says it of a host without an address. */
	if (status && errno == EADDRNOTAVAIL && is_ipv4(address))
		note_no_port();
	return status;
}

EXPORT int getsockname(int fd, __SOCKADDR_ARG address, socklen_t *restrict size)
{
	PASS_POINT(CALL_getsockname, CALLER);
	return SYSTEM_FAULT(getsockname) ? -1 : NEXT(getsockname)(fd, address, size);
}

EXPORT int setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
	PASS_POINT(CALL_setsockopt, CALLER);
	return SYSTEM_FAULT(setsockopt) ? -1 : NEXT(setsockopt)(fd, level, name, value, size);
}

EXPORT ssize_t writev(int fd, const struct iovec *parts, int count)
{
	PASS_POINT(CALL_writev, CALLER);
	return SYSTEM_FAULT(writev) ? -1 : NEXT(writev)(fd, parts, count);
}
