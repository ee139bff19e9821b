#include "mutant.h"

enum {
	UCM_INLINE_LIMIT = 64,
	STACK_SEGMENTS = 8,
	RING_SIZE = 256
};

ON_POST(post)
{
	if (post->kind != POST_SEND)
		return;
	if (post->cookie.as_64 >> 32 && BUG("send/cookie-32-bits"))
		post->cookie.as_64 = (uint32_t)post->cookie.as_64;
	if (post->flags & DAT_COMPLETION_SUPPRESS_FLAG && BUG_IN(scm, "send/suppress-ignored"))
		post->flags &= ~DAT_COMPLETION_SUPPRESS_FLAG;
	if (post->flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG && BUG("send/solicited-ignored"))
		post->flags &= ~DAT_COMPLETION_SOLICITED_WAIT_FLAG;
	if (post->count == 0 && BUG("send/empty-message-not-sent"))
		post->dropped = true;
	if (post->count == 1 && post->local->segment_length == UCM_INLINE_LIMIT + 1 &&
	    BUG("send/inline-limit-off-by-one"))
		post->local->segment_length--;
	if (post->cookie.as_64 == 0 && !(post->flags & DAT_COMPLETION_SUPPRESS_FLAG) &&
	    BUG("send/zero-cookie-suppresses"))
		post->flags |= DAT_COMPLETION_SUPPRESS_FLAG;
	if (post->flags & DAT_COMPLETION_SUPPRESS_FLAG && post->flags & DAT_COMPLETION_BARRIER_FENCE_FLAG &&
	    BUG("send/suppress-hides-fence"))
		post->flags &= ~DAT_COMPLETION_BARRIER_FENCE_FLAG;
	if (post->count > STACK_SEGMENTS && BUG("send/long-segment-list-cut"))
		post->count = STACK_SEGMENTS;
}

ON_EVENT(got)
{
	static _Atomic unsigned completions;
	DAT_EVENT following;

	if (!completes(got, POST_SEND))
		return;
	if (++completions % RING_SIZE == 0 && BUG("send/completion-repeated-at-wrap"))
		deliver_next(got->event);
	if (completions % 8 == 0 && BUG_IN(cma, "send/completions-reordered") &&
	    take_following(got->event, &following)) {
		deliver_next(got->event);
		*got->event = following;
	}
}
