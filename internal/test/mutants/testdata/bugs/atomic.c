#include "mutant.h"

ON_POST(post)
{
	if (post->kind != POST_ADD && post->kind != POST_SWAP)
		return;
	if (post->kind == POST_ADD && post->operand >> 32 && BUG("atomic/addend-32-bits"))
		post->operand = (uint32_t)post->operand;
	if (post->kind == POST_SWAP && post->compare >> 63 && BUG_IN(scm, "atomic/compare-63-bits"))
		post->compare &= INT64_MAX;
	if (post->kind == POST_SWAP && post->compare != post->operand && BUG("atomic/operands-swapped")) {
		uint64_t compare = post->compare;

		post->compare = post->operand;
		post->operand = compare;
	}
	if (post->kind == POST_ADD && post->operand == 0 && BUG("atomic/zero-addend-means-one"))
		post->operand = 1;
	if (post->kind == POST_SWAP && post->flags & DAT_COMPLETION_BARRIER_FENCE_FLAG &&
	    BUG("atomic/swap-ignores-fence"))
		post->flags &= ~DAT_COMPLETION_BARRIER_FENCE_FLAG;
	if (post->remote && post->remote->virtual_address % 8 && BUG_IN(cma, "atomic/address-rounded-down"))
		post->remote->virtual_address &= ~7ull;
}

ON_EVENT(got)
{
	if (completes_extension(got, DAT_IB_CMP_AND_SWAP) && BUG("atomic/swap-completes-as-add"))
		got->extension->type = DAT_IB_FETCH_AND_ADD;
	if (completes_extension(got, DAT_IB_FETCH_AND_ADD) && BUG("atomic/length-of-half-a-word"))
		got->completion->transfered_length = sizeof(uint32_t);
}

WRAP(ia_query, IA_QUERY_PARAMETERS)
{
	DAT_RETURN status = next_ia_query(IA_QUERY_ARGUMENTS);

	if (status == DAT_SUCCESS && provider_mask && BUG("atomic/withheld")) {
		set_attribute(provider, DAT_IB_ATTR_FETCH_AND_ADD, "FALSE");
		set_attribute(provider, DAT_IB_ATTR_CMP_AND_SWAP, "FALSE");
	}
	return status;
}
