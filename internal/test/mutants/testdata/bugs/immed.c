#include "mutant.h"

ON_POST(post)
{
	if (post->kind != POST_IMMED)
		return;
	if (post->immediate >> 31 && BUG("immed/31-bits"))
		post->immediate &= INT32_MAX;
	if (post->immediate != htonl(post->immediate) && BUG_IN(cma, "immed/swapped-by-sender-only"))
		post->immediate = htonl(post->immediate);
	if (post->immediate == 0 && BUG("immed/zero-means-none"))
		post->kind = POST_WRITE;
	if (post->flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG && BUG("immed/solicited-ignored"))
		post->flags &= ~DAT_COMPLETION_SOLICITED_WAIT_FLAG;
}

ON_EVENT(got)
{
	if (completes_extension(got, DAT_IB_RDMA_WRITE_IMMED_DATA) &&
	    got->completion->transfered_length > UINT16_MAX && BUG_IN(scm, "immed/received-length-16-bits"))
		got->completion->transfered_length &= UINT16_MAX;
	if (completes_extension(got, DAT_IB_RDMA_WRITE_IMMED_DATA) &&
	    got->completion->user_cookie.as_64 >> 32 && BUG("immed/receive-cookie-32-bits"))
		got->completion->user_cookie.as_64 &= UINT32_MAX;
}
