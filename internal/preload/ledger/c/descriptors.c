/* The provider's descriptors. Those of the device belong to its objects, and are counted as those. */
#include "ledger.h"

#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

/* Linux's default ceiling. Only the pages that are touched cost anything. */
enum {
	MAX_DESCRIPTORS = 1 << 20,
	PLENTY = 1 << 14 /* a limit that only a leak reaches */
};

static uint16_t sites[MAX_DESCRIPTORS];
static int limit;

void descriptors_forget(void)
{
	memset(sites, 0, limit * sizeof(sites[0]));
	limit = 0;
}

static void replace(int fd, uint16_t site)
{
	uint16_t old = __atomic_exchange_n(&sites[fd], site, __ATOMIC_ACQ_REL);

	if (old)
		count_freed(old, 0);
}

static void note_shortage(void)
{
	KEEP_ERRNO();
	struct rlimit files;
	bool at_low_limit = errno == EMFILE && !getrlimit(RLIMIT_NOFILE, &files) && files.rlim_cur < PLENTY;

	if (record && (at_low_limit || saved_errno == ENFILE))
		STORE(record->shortage, saved_errno);
}

static int track(int fd, uintptr_t caller)
{
	if (fd < 0)
		note_shortage();
	if (fd < 0 || fd >= MAX_DESCRIPTORS || !is_provider(caller))
		return fd;
	struct frame by = locate(caller);
	LOCKED();
	uint16_t site = site_locked(KIND_DESCRIPTOR, by);

	replace(fd, site);
	count_made(site, 0);
	if (fd >= limit)
		STORE(limit, fd + 1);
	return fd;
}

static int track_pair(int status, const int fds[2], uintptr_t caller)
{
	if (status == 0) {
		track(fds[0], caller);
		track(fds[1], caller);
	} else {
		note_shortage();
	}
	return status;
}

static void report_stray_close(uintptr_t caller)
{
	KEEP_ERRNO();
	struct frame by = locate(caller);
	LOCKED();

	report_locked((struct incident){.what = INCIDENT_STRAY_CLOSE,
					.kind = KIND_DESCRIPTOR,
					.at = site_locked(KIND_DESCRIPTOR, by)});
}

/* A provider may get descriptors in ways that go unseen, so only what cannot be its own is a stray. */
EXPORT int close(int fd)
{
	PASS_POINT(POINT_close, CALLER);
	bool tracked = fd >= 0 && fd < LOAD(limit) && LOAD(sites[fd]);

	/* A child of vfork shares this memory, but has descriptors of its own. */
	if (tracked && record->pid == getpid())
		replace(fd, 0);
	int status = NEXT(close)(fd);

	if (fd >= 0 && !tracked && (fd <= STDERR_FILENO || (status && errno == EBADF)) &&
	    self.activity != IN_APPLICATION && is_provider(CALLER))
		report_stray_close(CALLER);
	return status;
}

EXPORT int open(const char *path, int flags, ...)
{
	va_list rest;

	va_start(rest, flags);
	mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
	va_end(rest);
	return track(NEXT(open)(path, flags, mode), CALLER);
}

EXPORT int socket(int domain, int type, int protocol)
{
	PASS_POINT(CALL_socket, CALLER);
	return SYSTEM_FAULT(socket) ? -1 : track(NEXT(socket)(domain, type, protocol), CALLER);
}

EXPORT int accept(int listener, __SOCKADDR_ARG address, socklen_t *restrict size)
{
	PASS_POINT(CALL_accept, CALLER);
	return SYSTEM_FAULT(accept) ? -1 : track(NEXT(accept)(listener, address, size), CALLER);
}

EXPORT int accept4(int listener, __SOCKADDR_ARG address, socklen_t *restrict size, int flags)
{
	return track(NEXT(accept4)(listener, address, size, flags), CALLER);
}

EXPORT int dup(int fd)
{
	return track(NEXT(dup)(fd), CALLER);
}

/* Its header is left out, since older ones give the count another type. */
EXPORT int eventfd(unsigned count, int flags)
{
	return track(NEXT(eventfd)(count, flags), CALLER);
}

EXPORT int epoll_create1(int flags)
{
	return track(NEXT(epoll_create1)(flags), CALLER);
}

EXPORT int socketpair(int domain, int type, int protocol, int fds[2])
{
	return track_pair(NEXT(socketpair)(domain, type, protocol, fds), fds, CALLER);
}

EXPORT int pipe(int fds[2])
{
	PASS_POINT(CALL_pipe, CALLER);
	return SYSTEM_FAULT(pipe) ? -1 : track_pair(NEXT(pipe)(fds), fds, CALLER);
}

EXPORT int pipe2(int fds[2], int flags)
{
	return track_pair(NEXT(pipe2)(fds, flags), fds, CALLER);
}
