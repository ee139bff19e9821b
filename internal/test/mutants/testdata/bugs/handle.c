#include "mutant.h"

WRAP(set_consumer_context, DAT_HANDLE handle, DAT_CONTEXT context)
{
	if (context.as_64 >> 32 && BUG("handle/context-32-bits"))
		context.as_64 = (uint32_t)context.as_64;
	if (context.as_64 == 0 && BUG("handle/context-cannot-be-cleared"))
		return DAT_SUCCESS;
	return next_set_consumer_context(handle, context);
}

WRAP(get_handle_type, DAT_HANDLE handle, DAT_HANDLE_TYPE *type)
{
	DAT_RETURN status = next_get_handle_type(handle, type);

	if (status == DAT_SUCCESS && *type == DAT_HANDLE_TYPE_RSP &&
	    BUG_IN(scm, "handle/reserved-point-typed-as-public"))
		*type = DAT_HANDLE_TYPE_PSP;
	return status;
}

WRAP(lmr_free, DAT_LMR_HANDLE lmr)
{
	DAT_RETURN status = next_lmr_free(lmr);

	return is_error(status, DAT_INVALID_HANDLE) && BUG("handle/freeing-a-non-region-succeeds")
		       ? DAT_SUCCESS
		       : status;
}
