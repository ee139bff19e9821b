#include "mutant.h"

WRAP(ia_query, IA_QUERY_PARAMETERS)
{
	DAT_RETURN status = next_ia_query(IA_QUERY_ARGUMENTS);

	if (status == DAT_SUCCESS && provider_mask && BUG("ext/atomics-claimed-on-any-device"))
		set_attribute(provider, DAT_IB_ATTR_FETCH_AND_ADD, "TRUE");
	if (status == DAT_SUCCESS && ia_mask && BUG_IN(scm, "ext/version-not-reported"))
		adapter->extension_version = 0;
	return status;
}

WRAP(handle_extendedop, DAT_HANDLE handle, DAT_EXTENDED_OP op, va_list args)
{
	if (op == DAT_IB_QUERY_COUNTERS_OP && BUG("ext/counters-report-success"))
		return DAT_SUCCESS;
	if (op == DAT_IB_OPEN_QUERY_OP && BUG("ext/open-query-leaks"))
		leak(sizeof(DAT_IA_ATTR));
	return next_handle_extendedop(handle, op, args);
}
