#include "mutant.h"

enum {
	GRH_SIZE = 40
};

ON_POST(post)
{
	static _Thread_local DAT_IB_ADDR_HANDLE last;

	if (post->kind != POST_DATAGRAM || !post->route)
		return;
	if (post->route->ah == last.ah && post->route->qpn != last.qpn &&
	    BUG("ud/queue-number-cached-by-node"))
		post->route->qpn = last.qpn;
	last = *post->route;
	if (post->flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG && BUG("ud/solicited-ignored"))
		post->flags &= ~DAT_COMPLETION_SOLICITED_WAIT_FLAG;
	if (post->count == 0 && BUG("ud/empty-datagram-not-sent"))
		post->dropped = true;
}

ON_EVENT(got)
{
	if (completes_extension(got, DAT_IB_UD_RECV) && BUG_IN(scm, "ud/length-without-routing-header"))
		got->completion->transfered_length -= GRH_SIZE;
	if ((int)got->number == DAT_IB_UD_CONNECTION_REJECT_EVENT && BUG("ud/rejection-reported-as-error"))
		got->event->event_number = (int)DAT_IB_UD_CONNECTION_ERROR_EVENT;
	if ((int)got->number == DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED &&
	    got->extension->type == DAT_IB_UD_PASSIVE_REMOTE_AH && BUG("ud/passive-side-reported-as-active"))
		got->extension->type = DAT_IB_UD_REMOTE_AH;
	if ((int)got->number == DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED &&
	    BUG("ud/established-with-error-status"))
		got->extension->status = DAT_IB_OP_ERR;
}

WRAP(ep_connect, CONNECT_PARAMETERS)
{
	if (size > 0 && size % 4 && is_datagram_endpoint(ep) && BUG("ud/private-data-in-whole-words"))
		size &= ~3;
	return next_ep_connect(CONNECT_ARGUMENTS);
}

WRAP(ia_query, IA_QUERY_PARAMETERS)
{
	DAT_RETURN status = next_ia_query(IA_QUERY_ARGUMENTS);

	if (status == DAT_SUCCESS && provider_mask && BUG("ud/withheld"))
		set_attribute(provider, DAT_IB_ATTR_UD, "FALSE");
	return status;
}
