#include "mutant.h"

WRAP(ep_connect, CONNECT_PARAMETERS)
{
	if (timeout != DAT_TIMEOUT_INFINITE && BUG_IN(scm, "connect/timeout-ignored"))
		timeout = DAT_TIMEOUT_INFINITE;
	if (timeout != DAT_TIMEOUT_INFINITE && timeout > 1 && BUG_IN(scm, "connect/timeout-halved"))
		timeout /= 2;
	if (qualifier >> 16 && BUG_IN(cma, "connect/qualifier-16-bits"))
		qualifier &= UINT16_MAX;
	if (size > 0 && data && memchr(data, 0, size) && BUG("connect/private-data-copied-as-string"))
		size = strlen(data);
	return next_ep_connect(CONNECT_ARGUMENTS);
}

WRAP(ep_dup_connect, DAT_EP_HANDLE ep, DAT_EP_HANDLE model, DAT_TIMEOUT timeout, DAT_COUNT size,
     const DAT_PVOID data, DAT_QOS qos)
{
	if (size > 0 && BUG_IN(scm, "connect/dup-drops-private-data"))
		size = 0;
	if (timeout != DAT_TIMEOUT_INFINITE && timeout && BUG_IN(scm, "connect/dup-ignores-timeout"))
		timeout = DAT_TIMEOUT_INFINITE;
	return next_ep_dup_connect(ep, model, timeout, size, data, qos);
}

ON_EVENT(got)
{
	if (got->number == DAT_CONNECTION_EVENT_NON_PEER_REJECTED &&
	    BUG_IN(scm, "connect/no-listener-reported-as-rejection"))
		got->event->event_number = DAT_CONNECTION_EVENT_PEER_REJECTED;
	if (got->number == DAT_CONNECTION_EVENT_TIMED_OUT && BUG("connect/timeout-reported-twice"))
		deliver_next(got->event);
}
