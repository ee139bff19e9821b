#include "mutant.h"

WRAP(cr_accept, DAT_CR_HANDLE cr, DAT_EP_HANDLE ep, DAT_COUNT size, const DAT_PVOID data)
{
	if (BUG("explore/accept-leaks"))
		leak(sizeof(DAT_CR_PARAM));
	return next_cr_accept(cr, ep, size, data);
}

ON_EVENT(got)
{
	if (got->number == DAT_CONNECTION_EVENT_ESTABLISHED && BUG_IN(scm, "explore/established-twice"))
		deliver_next(got->event);
}
