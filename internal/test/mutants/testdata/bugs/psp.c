#include "mutant.h"

WRAP(psp_create, DAT_IA_HANDLE ia, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE evd, DAT_PSP_FLAGS flags,
     DAT_PSP_HANDLE *psp)
{
	if (qualifier >> 32 && BUG_IN(scm, "psp/qualifier-32-bits"))
		qualifier = (uint32_t)qualifier;
	if (flags == DAT_PSP_PROVIDER_FLAG && BUG("psp/provider-flag-ignored"))
		flags = DAT_PSP_CONSUMER_FLAG;
	DAT_RETURN status = next_psp_create(ia, qualifier, evd, flags, psp);

	if (is_error(status, DAT_CONN_QUAL_IN_USE) && BUG_IN(cma, "psp/busy-qualifier-gives-wrong-code"))
		return DAT_CLASS_ERROR | DAT_INSUFFICIENT_RESOURCES;
	return status;
}

WRAP(psp_create_any, DAT_IA_HANDLE ia, DAT_CONN_QUAL *qualifier, DAT_EVD_HANDLE evd, DAT_PSP_FLAGS flags,
     DAT_PSP_HANDLE *psp)
{
	DAT_RETURN status = next_psp_create_any(ia, qualifier, evd, flags, psp);

	if (status == DAT_SUCCESS && BUG("psp/any-reports-the-next-qualifier"))
		++*qualifier;
	return status;
}

WRAP(psp_free, DAT_PSP_HANDLE psp)
{
	return BUG("psp/free-does-nothing") ? DAT_SUCCESS : next_psp_free(psp);
}
