#include "mutant.h"

/* These providers have no memory windows, so only their refusal can go wrong. */
WRAP(rmr_create, DAT_PZ_HANDLE pz, DAT_RMR_HANDLE *rmr)
{
	DAT_RETURN status = next_rmr_create(pz, rmr);

	if (!is_error(status, DAT_INSUFFICIENT_RESOURCES))
		return status;
	if (BUG("rmr/refusal-leaks"))
		leak(sizeof(DAT_RMR_PARAM));
	return BUG_IN(scm, "rmr/refusal-reports-success") ? DAT_SUCCESS : status;
}
