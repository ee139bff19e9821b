#include "mutant.h"

WRAP(ep_disconnect, DAT_EP_HANDLE ep, DAT_CLOSE_FLAGS flags)
{
	if (in_state(ep, DAT_EP_STATE_UNCONNECTED) && BUG("disconnect/state-not-checked"))
		return DAT_SUCCESS;
	if (in_state(ep, DAT_EP_STATE_ACTIVE_CONNECTION_PENDING) &&
	    BUG_IN(scm, "disconnect/pending-connect-goes-on"))
		return DAT_SUCCESS;
	return next_ep_disconnect(ep, flags);
}

ON_EVENT(got)
{
	if (got->number == DAT_CONNECTION_EVENT_DISCONNECTED && BUG("disconnect/reported-twice"))
		deliver_next(got->event);
	if (got->number == DAT_CONNECTION_EVENT_DISCONNECTED && BUG_IN(cma, "disconnect/reported-as-broken"))
		got->event->event_number = DAT_CONNECTION_EVENT_BROKEN;
	if (fails_with(got, DAT_DTO_ERR_FLUSHED) && BUG("disconnect/flushed-transfers-not-reported"))
		got->dropped = true;
	if (got->number == DAT_CONNECTION_EVENT_DISCONNECTED && BUG("disconnect/stale-private-data-size"))
		got->connection->private_data_size = 4;
	if (got->number == DAT_CONNECTION_EVENT_BROKEN && BUG("disconnect/broken-reported-as-orderly"))
		got->event->event_number = DAT_CONNECTION_EVENT_DISCONNECTED;
}
