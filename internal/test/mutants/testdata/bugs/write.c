#include "mutant.h"

ON_POST(post)
{
	if (post->kind != POST_WRITE || !post->remote)
		return;
	if (post->remote->virtual_address % 4 && BUG("write/target-rounded-down"))
		post->remote->virtual_address &= ~3ull;
	if (post->count && post->local->segment_length >> 20 && BUG_IN(scm, "write/length-20-bits"))
		post->local->segment_length &= (1 << 20) - 1;
	if (post->flags & DAT_COMPLETION_BARRIER_FENCE_FLAG && BUG("write/fence-ignored"))
		post->flags &= ~DAT_COMPLETION_BARRIER_FENCE_FLAG;
	for (int i = 1; i < post->count; i++) {
		if (post->local[i].lmr_context != post->local->lmr_context &&
		    BUG("write/first-key-for-all-segments"))
			post->local[i].lmr_context = post->local->lmr_context;
		if (post->local[i - 1].segment_length == 0 &&
		    BUG_IN(cma, "write/empty-segment-ends-the-list"))
			post->count = i;
	}
	if (post->count > 8 && BUG("write/ninth-segment-repeats-the-first"))
		post->local[8] = post->local[0];
}

ON_EVENT(got)
{
	if (completes(got, POST_WRITE) && BUG("write/completion-names-no-endpoint"))
		got->completion->ep_handle = NULL;
}
