/* Further functions of the C library at which a provider's thread can be held, or at which it rests. */
#include "ledger.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

EXPORT int pthread_cond_signal(pthread_cond_t *condition)
{
	PASS_POINT(POINT_pthread_cond_signal, CALLER);
	return NEXT(pthread_cond_signal)(condition);
}

static bool begin_rest(bool blocks)
{
	bool rests = blocks && self.activity == IN_PROVIDER_THREAD && !self.depth;

	if (rests)
		visit_end();
	return rests;
}

static void end_rest(const bool *rests)
{
	if (*rests)
		visit_begin();
}

/* A provider's thread that waits for work is between two visits. */
#define REST(blocks) ON_EXIT(end_rest) const bool rests = begin_rest(blocks)

EXPORT int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	PASS_POINT(POINT_pthread_cond_wait, CALLER);
	REST(true);
	return NEXT(pthread_cond_wait)(condition, mutex);
}

EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
				  const struct timespec *until)
{
	PASS_POINT(POINT_pthread_cond_wait, CALLER);
	REST(true);
	return NEXT(pthread_cond_timedwait)(condition, mutex, until);
}

/* A poll that cannot block is no point: how many there are depends on timing. */
#define POLLING(timeout)                                                                                     \
	PASS_POINT(POINT_poll, (timeout) ? CALLER : 0);                                                      \
	REST(timeout)

EXPORT int poll(struct pollfd *fds, nfds_t count, int timeout)
{
	POLLING(timeout);
	return NEXT(poll)(fds, count, timeout);
}

/* What poll becomes in a fortified build. */
EXPORT int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t size)
{
	POLLING(timeout);
	return NEXT(__poll_chk)(fds, count, timeout, size);
}

EXPORT ssize_t send(int fd, const void *data, size_t size, int flags)
{
	PASS_POINT(POINT_send, CALLER);
	return NEXT(send)(fd, data, size, flags);
}

EXPORT ssize_t recv(int fd, void *data, size_t size, int flags)
{
	PASS_POINT(POINT_recv, CALLER);
	return NEXT(recv)(fd, data, size, flags);
}
