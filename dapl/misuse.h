/* Calls with the arguments that the bindings otherwise always get right. */
#ifndef DAPL_MISUSE_H
#define DAPL_MISUSE_H

#include "api.h"

/* Calls the query function for a type of object, with a mask and with or without a result. */
DAT_RETURN dapl_go_query(DAT_HANDLE_TYPE type, handle h, uint64_t mask, _Bool with_result);

enum null_call {
	NULL_EVD_WAIT_EVENT,
	NULL_EVD_WAIT_COUNT,
	NULL_EVD_DEQUEUE_EVENT,
	NULL_EVD_POST_EVENT,
	NULL_CONSUMER_CONTEXT,
	NULL_EP_MODIFY_PARAM,
	NULL_LIST_COUNT,
	NULL_LIST_ENTRIES,
};

DAT_RETURN dapl_go_null_call(enum null_call call, handle h);

/* Opens an adapter with no place for its asynchronous dispatcher. */
DAT_RETURN dapl_go_open_null_evd(char *name);

/* Queries all attributes of an adapter into memory that it first fills with a byte. */
DAT_RETURN dapl_go_query_over(handle ia, int fill, DAT_IA_ATTR *adapter, DAT_PROVIDER_ATTR *provider);

enum null_result {
	NULL_PZ,
	NULL_EP,
	NULL_SRQ,
	NULL_LMR,
	NULL_PSP,
	NULL_ANY_QUALIFIER,
	NULL_ANY_PSP,
	NULL_RSP,
	NULL_PROVIDER_ATTR,
};

/* Makes a call that is valid but for one NULL result. */
DAT_RETURN dapl_go_null_result(enum null_result which, handle ia, handle pz, handle requests, handle ep,
			       uint64_t qualifier);

#endif
