#include "misuse.h"

DAT_RETURN dapl_go_query(DAT_HANDLE_TYPE type, handle h, uint64_t mask, _Bool with_result)
{
	DAT_IA_ATTR largest;
	void *result = with_result ? &largest : NULL;

	switch (type) {
	case DAT_HANDLE_TYPE_IA:
		return DAT.ia_query(H(h), NULL, mask, result, 0, NULL);
	case DAT_HANDLE_TYPE_PZ:
		return DAT.pz_query(H(h), mask, result);
	case DAT_HANDLE_TYPE_EVD:
		return DAT.evd_query(H(h), mask, result);
	case DAT_HANDLE_TYPE_CNO:
		return DAT.cno_query(H(h), mask, result);
	case DAT_HANDLE_TYPE_EP:
		return DAT.ep_query(H(h), mask, result);
	case DAT_HANDLE_TYPE_PSP:
		return DAT.psp_query(H(h), mask, result);
	case DAT_HANDLE_TYPE_RSP:
		return DAT.rsp_query(H(h), mask, result);
	case DAT_HANDLE_TYPE_CR:
		return DAT.cr_query(H(h), mask, result);
	case DAT_HANDLE_TYPE_LMR:
		return DAT.lmr_query(H(h), mask, result);
	case DAT_HANDLE_TYPE_RMR:
		return DAT.rmr_query(H(h), mask, result);
	case DAT_HANDLE_TYPE_SRQ:
		return DAT.srq_query(H(h), mask, result);
	default:
		abort();
	}
}

DAT_RETURN dapl_go_null_call(enum null_call call, handle h)
{
	DAT_PROVIDER_INFO info, *list[] = {&info};
	DAT_COUNT count;

	switch (call) {
	case NULL_EVD_WAIT_EVENT:
		return DAT.evd_wait(H(h), 0, 1, NULL, &count);
	case NULL_EVD_DEQUEUE_EVENT:
		return DAT.evd_dequeue(H(h), NULL);
	case NULL_EVD_POST_EVENT:
		return DAT.evd_post_se(H(h), NULL);
	case NULL_CONSUMER_CONTEXT:
		return DAT.get_consumer_context(H(h), NULL);
	case NULL_EP_MODIFY_PARAM:
		return DAT.ep_modify(H(h), DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, NULL);
	case NULL_LIST_COUNT:
		return DAT.registry_list_providers(1, NULL, list);
	case NULL_LIST_ENTRIES:
		return DAT.registry_list_providers(1, &count, NULL);
	}
	abort();
}
