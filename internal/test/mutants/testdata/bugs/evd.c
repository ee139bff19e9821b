#include "mutant.h"

WRAP(evd_wait, DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold, DAT_EVENT *event,
     DAT_COUNT *more)
{
	if (threshold > 1 && BUG("evd/threshold-off-by-one"))
		threshold--;
	if (timeout > 0 && timeout < 1000000 && BUG("evd/timeout-in-whole-seconds"))
		timeout = 0;
	DAT_RETURN status = next_evd_wait(evd, timeout, threshold, event, more);

	if (status == DAT_SUCCESS && more && *more > 0 && BUG_IN(scm, "evd/rest-counts-the-event-taken"))
		++*more;
	return status;
}

static struct ibv_context *device;

IMPORT(struct ibv_pd *, ibv_alloc_pd, struct ibv_context *context)
{
	return next_ibv_alloc_pd(device = context);
}

WRAP(evd_resize, DAT_EVD_HANDLE evd, DAT_COUNT length)
{
	DAT_EVENT lost;
	DAT_EVD_PARAM now;

	/* Only a case that a known finding stops comes this way. */
	if (real.evd_query_func(evd, DAT_EVD_FIELD_ALL, &now) == DAT_SUCCESS && length == now.evd_qlen + 1 &&
	    BUG("evd/resize-by-one-leaks-domains"))
		for (int i = 0; i < 52; i++)
			ibv_alloc_pd(device);
	if (length > 0 && BUG("evd/resize-loses-oldest-event"))
		real.evd_dequeue_func(evd, &lost);
	return next_evd_resize(evd, length);
}

WRAP(evd_clear_unwaitable, DAT_EVD_HANDLE evd)
{
	return BUG("evd/stays-unwaitable") ? DAT_SUCCESS : next_evd_clear_unwaitable(evd);
}

WRAP(evd_post_se, DAT_EVD_HANDLE evd, const DAT_EVENT *event)
{
	DAT_RETURN status = next_evd_post_se(evd, event);

	return is_error(status, DAT_QUEUE_FULL) && BUG("evd/full-queue-reports-success") ? DAT_SUCCESS
											 : status;
}

ON_EVENT(got)
{
	DAT_PVOID *pointer = &got->event->event_data.software_event_data.pointer;

	if (got->number == DAT_SOFTWARE_EVENT && (uintptr_t)*pointer >> 32 &&
	    BUG_IN(cma, "evd/software-pointer-32-bits"))
		*pointer = (void *)((uintptr_t)*pointer & UINT32_MAX);
	if (got->number == DAT_ASYNC_ERROR_EVD_OVERFLOW && BUG("evd/overflow-not-reported"))
		got->dropped = true;
	if (got->number == DAT_CONNECTION_REQUEST_EVENT && BUG("evd/request-names-no-dispatcher"))
		got->event->evd_handle = NULL;
}

IMPORT(struct ibv_cq *, ibv_create_cq, struct ibv_context *context, int length, void *owner,
       struct ibv_comp_channel *channel, int vector)
{
	if (owner && length > 256 && BUG_IN(scm, "evd/completion-queue-capped"))
		length = 256;
	return next_ibv_create_cq(context, length, owner, channel, vector);
}
