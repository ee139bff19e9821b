#include "mutant.h"

WRAP(pz_free, DAT_PZ_HANDLE pz)
{
	DAT_RETURN status = next_pz_free(pz);

	/* The value changes nothing. */
	if (status == DAT_SUCCESS && BUG("pz/read-after-free"))
		(void)*(void *volatile *)pz;
	return is_error(status, DAT_INVALID_STATE) && BUG("pz/free-in-use-reports-success") ? DAT_SUCCESS
											    : status;
}

WRAP(ep_create, EP_CREATE_PARAMETERS)
{
	static _Thread_local DAT_PZ_HANDLE first;

	if (!first)
		first = pz;
	if (pz != first && BUG_IN(scm, "pz/every-endpoint-in-the-first-zone"))
		pz = first;
	return next_ep_create(EP_CREATE_ARGUMENTS);
}

IMPORT(int, ibv_dealloc_pd, struct ibv_pd *pd)
{
	return BUG("pz/domain-leaks") ? 0 : next_ibv_dealloc_pd(pd);
}
