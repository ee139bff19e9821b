/* Bugs in events, each planted in an area whose cases are about something else. */
#include "mutant.h"

static DAT_EVD_HANDLE async_dispatcher(DAT_IA_HANDLE ia)
{
	DAT_EVD_HANDLE evd = NULL;

	real.ia_query_func(ia, &evd, 0, NULL, 0, NULL);
	return evd;
}

WRAP(pz_create, DAT_IA_HANDLE ia, DAT_PZ_HANDLE *pz)
{
	DAT_RETURN status = next_pz_create(ia, pz);

	if (status == DAT_SUCCESS && BUG("lmr/stray-asynchronous-event"))
		deliver_next(&(DAT_EVENT){.event_number = DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR,
					  .evd_handle = async_dispatcher(ia)});
	return status;
}

static void change_fields(struct delivery *got)
{
	bool resolved = (int)got->number == DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED;

	if (completes(got, POST_WRITE) && BUG_IN(cma, "lmr/write-length-doubled"))
		got->completion->transfered_length *= 2;
	if (completes(got, POST_RECV) && BUG_IN(scm, "cno/receive-length-off-by-one"))
		got->completion->transfered_length--;
	if (completes_extension(got, DAT_IB_UD_SEND) && BUG("lifecycle/datagram-sent-as-other-type"))
		got->extension->type = DAT_IB_UD_RECV;
	if (got->number == DAT_CONNECTION_REQUEST_EVENT && BUG("pz/request-names-other-qualifier"))
		got->request->conn_qual++;
	if (got->number == DAT_CONNECTION_EVENT_DISCONNECTED && BUG("pz/disconnect-has-private-data"))
		got->connection->private_data_size = 4;
	if (resolved && got->extension->type == DAT_IB_UD_PASSIVE_REMOTE_AH && BUG("ia/passive-qpn-wrong"))
		got->extension->remote_ah.qpn += 1000;
	if (got->number == DAT_ASYNC_ERROR_EP_BROKEN && BUG("write/broken-names-no-endpoint"))
		got->event->event_data.asynch_error_event_data.dat_handle = NULL;
}

ON_EVENT(got)
{
	change_fields(got);
	if (fails_with(got, DAT_DTO_ERR_FLUSHED) &&
	    was_posted_as(got->completion->ep_handle, got->completion->user_cookie, POST_RECV) &&
	    BUG("send/flushed-receive-lost"))
		got->dropped = true;
	if (got->number == DAT_CONNECTION_EVENT_DISCONNECTED && BUG_IN(scm, "pz/disconnect-event-lost"))
		got->dropped = true;
	if (completes(got, POST_WRITE) && BUG("pz/completion-doubled"))
		deliver_next(got->event);
}
