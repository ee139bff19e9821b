/* These break what the stock tool dtestx does, which this area repeats. */
#include "mutant.h"

ON_POST(post)
{
	if (post->kind == POST_SWAP && post->operand >> 32 && BUG("dtestx/swap-value-32-bits"))
		post->operand = (uint32_t)post->operand;
	if (post->kind == POST_IMMED && post->immediate >> 16 && BUG_IN(cma, "dtestx/immediate-16-bits"))
		post->immediate = (uint16_t)post->immediate;
}

ON_EVENT(got)
{
	static _Thread_local uint32_t first;

	if ((int)got->number != DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED ||
	    got->extension->type != DAT_IB_UD_REMOTE_AH)
		return;
	if (!first)
		first = got->extension->remote_ah.qpn;
	if (got->extension->remote_ah.qpn != first && BUG("dtestx/every-handle-leads-to-first-peer"))
		got->extension->remote_ah.qpn = first;
}
