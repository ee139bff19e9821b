#include "mutant.h"

enum {
	UCM_PRIVATE_DATA_LIMIT = 68
};

WRAP(cr_accept, DAT_CR_HANDLE cr, DAT_EP_HANDLE ep, DAT_COUNT size, const DAT_PVOID data)
{
	if (size == UCM_PRIVATE_DATA_LIMIT && BUG("cr/longest-reply-loses-a-byte"))
		size--;
	return next_cr_accept(cr, ep, size, data);
}

WRAP(cr_reject, DAT_CR_HANDLE cr, DAT_COUNT size, const DAT_PVOID data)
{
	if (size > 0 && BUG_IN(scm, "cr/reject-drops-private-data"))
		size = 0;
	if (size == UCM_PRIVATE_DATA_LIMIT && BUG("cr/longest-reject-leaks"))
		leak(8);
	return next_cr_reject(cr, size, data);
}

WRAP(cr_query, DAT_CR_HANDLE cr, DAT_CR_PARAM_MASK mask, DAT_CR_PARAM *param)
{
	DAT_RETURN status = next_cr_query(cr, mask, param);

	if (status == DAT_SUCCESS && param->private_data_size > 0 && BUG("cr/query-size-off-by-one"))
		param->private_data_size--;
	return status;
}

ON_EVENT(got)
{
	if (got->number == DAT_CONNECTION_REQUEST_EVENT && BUG("cr/qualifier-in-network-order"))
		got->request->conn_qual = htons(got->request->conn_qual);
	if (got->number == DAT_CONNECTION_REQUEST_EVENT && BUG_IN(cma, "cr/arrival-without-local-address"))
		got->request->local_ia_address_ptr = NULL;
}
