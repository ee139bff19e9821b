/* Capabilities that are lost, or claimed in vain. None may turn a case into a skip. */
#include "mutant.h"

enum {
	SOFTWARE,
	REQUEST,
	DTO,
	CONNECTION,
	RMR_BIND
};

static void unmerge(DAT_PROVIDER_ATTR *provider, int first, int second)
{
	*(DAT_BOOLEAN *)&provider->evd_stream_merging_supported[first][second] = DAT_FALSE;
	*(DAT_BOOLEAN *)&provider->evd_stream_merging_supported[second][first] = DAT_FALSE;
}

static void change_provider(DAT_PROVIDER_ATTR *provider)
{
	if (BUG("offers/reads-withdrawn"))
		set_attribute(provider, "DAT_IB_RDMA_READ", "FALSE");
	if (BUG_IN(cma, "offers/private-data-shrinks"))
		provider->max_private_data_size -= 8;
	if (BUG("offers/segment-lists-kept"))
		provider->iov_ownership_on_return = DAT_IOV_PROVIDER_NOMOD;
	if (BUG_IN(scm, "offers/premium-service-claimed"))
		provider->dat_qos_supported |= DAT_QOS_PREMIUM;
	if (BUG("offers/multipath-claimed"))
		provider->supports_multipath = DAT_TRUE;
	if (BUG("offers/requests-not-merged"))
		unmerge(provider, REQUEST, RMR_BIND);
	if (BUG("lmr/memory-type-withdrawn"))
		provider->lmr_mem_types_supported &= ~DAT_MEM_TYPE_LMR;
	if (BUG("dtestx/atomics-withdrawn"))
		set_attribute(provider, DAT_IB_ATTR_CMP_AND_SWAP, "FALSE");
	if (BUG_IN(scm, "dtestx/datagrams-withdrawn"))
		set_attribute(provider, DAT_IB_ATTR_UD, "FALSE");
}

static void change_adapter(DAT_IA_ATTR *adapter)
{
	if (BUG("offers/reads-take-one-segment"))
		adapter->max_iov_segments_per_rdma_read = 1;
	if (BUG("read/few-in-flight"))
		adapter->max_rdma_read_per_ep_out = 2;
	if (BUG("dtestx/extensions-withdrawn"))
		adapter->extension_supported = DAT_EXTENSION_NONE;
}

WRAP(ia_query, IA_QUERY_PARAMETERS)
{
	DAT_RETURN status = next_ia_query(IA_QUERY_ARGUMENTS);

	if (status == DAT_SUCCESS && provider_mask)
		change_provider(provider);
	if (status == DAT_SUCCESS && ia_mask)
		change_adapter(adapter);
	return status;
}

WRAP(psp_create, DAT_IA_HANDLE ia, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE requests, DAT_PSP_FLAGS flags,
     DAT_PSP_HANDLE *psp)
{
	if (flags == DAT_PSP_PROVIDER_FLAG && BUG("psp/endpoints-no-longer-supplied"))
		return DAT_CLASS_ERROR | DAT_MODEL_NOT_SUPPORTED;
	return next_psp_create(ia, qualifier, requests, flags, psp);
}

WRAP(handle_extendedop, DAT_HANDLE handle, DAT_EXTENDED_OP op, va_list args)
{
	if (op == DAT_IB_UD_AH_FREE_OP && BUG("ext/ah-free-withdrawn"))
		return DAT_CLASS_ERROR | DAT_NOT_IMPLEMENTED;
	return next_handle_extendedop(handle, op, args);
}
