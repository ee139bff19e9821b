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
	DAT_EVENT event;

	switch (call) {
	case NULL_EVD_WAIT_EVENT:
		return DAT.evd_wait(H(h), 0, 1, NULL, &count);
	case NULL_EVD_WAIT_COUNT:
		return DAT.evd_wait(H(h), 0, 1, &event, NULL);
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

DAT_RETURN dapl_go_open_null_evd(char *name)
{
	DAT_IA_HANDLE ia;

	return DAT.ia_openv(name, 8, NULL, &ia, DAT_VERSION_MAJOR, DAT_VERSION_MINOR, DAT_THREADSAFE);
}

DAT_RETURN dapl_go_query_over(handle ia, int fill, DAT_IA_ATTR *adapter, DAT_PROVIDER_ATTR *provider)
{
	memset(adapter, fill, sizeof(*adapter));
	memset(provider, fill, sizeof(*provider));
	return DAT.ia_query(H(ia), NULL, DAT_IA_FIELD_ALL, adapter, DAT_PROVIDER_FIELD_ALL, provider);
}

DAT_RETURN dapl_go_null_result(enum null_result which, handle ia, handle pz, handle requests, handle ep,
			       uint64_t qualifier)
{
	static char memory[8];
	DAT_SRQ_ATTR one = {.max_recv_dtos = 1, .max_recv_iov = 1};
	DAT_PSP_HANDLE psp;

	switch (which) {
	case NULL_PZ:
		return DAT.pz_create(H(ia), NULL);
	case NULL_EP:
		return DAT.ep_create(H(ia), H(pz), NULL, NULL, NULL, NULL, NULL);
	case NULL_SRQ:
		return DAT.srq_create(H(ia), H(pz), &one, NULL);
	case NULL_LMR:
		return DAT.lmr_create(H(ia), DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){.for_va = memory},
				      sizeof(memory), H(pz), DAT_MEM_PRIV_LOCAL_READ_FLAG, DAT_VA_TYPE_VA,
				      NULL, NULL, NULL, NULL, NULL);
	case NULL_PSP:
		return DAT.psp_create(H(ia), qualifier, H(requests), DAT_PSP_CONSUMER_FLAG, NULL);
	case NULL_ANY_QUALIFIER:
		return DAT.psp_create_any(H(ia), NULL, H(requests), DAT_PSP_CONSUMER_FLAG, &psp);
	case NULL_ANY_PSP:
		return DAT.psp_create_any(H(ia), &qualifier, H(requests), DAT_PSP_CONSUMER_FLAG, NULL);
	case NULL_RSP:
		return DAT.rsp_create(H(ia), qualifier, H(ep), H(requests), NULL);
	case NULL_PROVIDER_ATTR:
		return DAT.ia_query(H(ia), NULL, 0, NULL, DAT_PROVIDER_FIELD_ALL, NULL);
	}
	abort();
}
