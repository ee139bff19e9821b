#include "mutant.h"

ON_POST(post)
{
	if (post->kind != POST_SHARED_RECV)
		return;
	if (post->cookie.as_64 >> 32 && BUG("srq/cookie-32-bits"))
		post->cookie.as_64 = (uint32_t)post->cookie.as_64;
	if (post->count > 1 && BUG_IN(scm, "srq/first-segment-only"))
		post->count = 1;
}

WRAP(srq_resize, DAT_SRQ_HANDLE srq, DAT_COUNT length)
{
	return BUG("srq/resize-does-nothing") ? DAT_SUCCESS : next_srq_resize(srq, length);
}

IMPORT(int, ibv_destroy_srq, struct ibv_srq *srq)
{
	return BUG("srq/queue-leaks") ? 0 : next_ibv_destroy_srq(srq);
}

WRAP(srq_query, DAT_SRQ_HANDLE srq, DAT_SRQ_PARAM_MASK mask, DAT_SRQ_PARAM *param)
{
	DAT_RETURN status = next_srq_query(srq, mask, param);

	if (status == DAT_SUCCESS && param->max_recv_iov > 1 && BUG("srq/query-reports-one-segment"))
		param->max_recv_iov = 1;
	return status;
}
