#include "mutant.h"

#include <poll.h>
#include <sched.h>

/* As if the queue had no lock: a thread that dequeues while another does gets the other's event. */
WRAP(evd_dequeue, DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	static const DAT_EVENT *_Atomic leaving;
	static _Thread_local DAT_EVENT mine;
	const DAT_EVENT *other = leaving;
	DAT_RETURN status = next_evd_dequeue(evd, event);

	if (status != DAT_SUCCESS || !BUG("thread/dequeue-without-lock"))
		return status;
	if (other && other->evd_handle == evd)
		*event = *other;
	mine = *event;
	leaving = &mine;
	sched_yield();
	leaving = NULL;
	return status;
}

/* The same for posting: of two threads that post at once, one overwrites the other's event. */
WRAP(evd_post_se, DAT_EVD_HANDLE evd, const DAT_EVENT *event)
{
	static _Atomic int posting;

	if (!BUG("thread/post-without-lock"))
		return next_evd_post_se(evd, event);
	bool alone = posting++ == 0;

	sched_yield();
	DAT_RETURN status = alone ? next_evd_post_se(evd, event) : DAT_SUCCESS;

	posting--;
	return status;
}

/* Debian's fortified build calls poll by this name when it knows the array's size. */
IMPORT(int, __poll_chk, struct pollfd *descriptors, nfds_t count, int timeout, size_t room)
{
	if (timeout < 0 && count > 1 && BUG("thread/connection-manager-spins"))
		timeout = 0;
	return next___poll_chk(descriptors, count, timeout, room);
}
