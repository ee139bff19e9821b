#include "mutant.h"

ON_POST(post)
{
	if (post->kind == POST_READ && post->count > 1 && BUG("read/last-segment-left-out"))
		post->count--;
}

ON_EVENT(got)
{
	if (completes(got, POST_READ) && got->completion->transfered_length &&
	    BUG_IN(cma, "read/length-not-reported"))
		got->completion->transfered_length = 0;
	if (fails_with(got, DAT_DTO_ERR_REMOTE_ACCESS) && BUG("read/refusal-reported-as-transport-error"))
		got->completion->status = DAT_DTO_ERR_TRANSPORT;
}

WRAP(ep_create, EP_CREATE_PARAMETERS)
{
	DAT_EP_ATTR changed;

	if (attributes && attributes->max_rdma_read_in != attributes->max_rdma_read_out &&
	    BUG_IN(scm, "read/responder-depth-from-initiator")) {
		changed = *attributes;
		changed.max_rdma_read_in = changed.max_rdma_read_out;
		attributes = &changed;
	}
	return next_ep_create(EP_CREATE_ARGUMENTS);
}
