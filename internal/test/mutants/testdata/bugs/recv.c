#include "mutant.h"

ON_POST(post)
{
	if (post->kind != POST_RECV || post->count == 0)
		return;
	if (post->count > 2 && BUG("recv/last-segments-swapped")) {
		DAT_LMR_TRIPLET last = post->local[post->count - 1];

		post->local[post->count - 1] = post->local[post->count - 2];
		post->local[post->count - 2] = last;
	}
	if (post->count == 1 && BUG("recv/one-byte-too-many"))
		post->local->segment_length++;
	if (post->cookie.as_64 >> 48 && BUG_IN(scm, "recv/cookie-48-bits"))
		post->cookie.as_64 &= (1ull << 48) - 1;
	if (post->count > 16 && BUG("recv/16-segments-at-most"))
		post->count = 16;
}

ON_EVENT(got)
{
	if (completes(got, POST_RECV) && got->completion->transfered_length % 4 &&
	    BUG_IN(cma, "recv/length-includes-padding"))
		got->completion->transfered_length = (got->completion->transfered_length + 3) & ~3u;
	if (fails_with(got, DAT_DTO_ERR_FLUSHED) && BUG("recv/flush-reports-success"))
		got->completion->status = DAT_DTO_SUCCESS;
	if (fails_with(got, DAT_DTO_ERR_LOCAL_LENGTH) && BUG("recv/overrun-reported-as-flush"))
		got->completion->status = DAT_DTO_ERR_FLUSHED;
}
