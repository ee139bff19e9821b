#include "mutant.h"

WRAP(rsp_create, DAT_IA_HANDLE ia, DAT_CONN_QUAL qualifier, DAT_EP_HANDLE ep, DAT_EVD_HANDLE evd,
     DAT_RSP_HANDLE *rsp)
{
	DAT_RETURN status = next_rsp_create(ia, qualifier, ep, evd, rsp);

	if (is_error(status, DAT_INVALID_STATE) && BUG("rsp/busy-endpoint-gives-wrong-code"))
		return DAT_CLASS_ERROR | DAT_INVALID_HANDLE | DAT_INVALID_HANDLE_EP;
	return status;
}

WRAP(rsp_query, DAT_RSP_HANDLE rsp, DAT_RSP_PARAM_MASK mask, DAT_RSP_PARAM *param)
{
	DAT_RETURN status = next_rsp_query(rsp, mask, param);

	if (status == DAT_SUCCESS && BUG_IN(scm, "rsp/query-leaves-endpoint-out"))
		param->ep_handle = NULL;
	return status;
}

WRAP(rsp_free, DAT_RSP_HANDLE rsp)
{
	return BUG("rsp/free-does-nothing") ? DAT_SUCCESS : next_rsp_free(rsp);
}

ON_EVENT(got)
{
	DAT_HANDLE_TYPE type;

	if (got->number == DAT_CONNECTION_REQUEST_EVENT &&
	    real.get_handle_type_func(got->request->sp_handle.rsp_handle, &type) == DAT_SUCCESS &&
	    type == DAT_HANDLE_TYPE_RSP && BUG("rsp/arrival-without-qualifier"))
		got->request->conn_qual = 0;
}
