#include "mutant.h"

WRAP(ep_reset, DAT_EP_HANDLE ep)
{
	if (in_state(ep, DAT_EP_STATE_DISCONNECTED) && BUG("ep/reset-does-nothing"))
		return DAT_SUCCESS;
	return next_ep_reset(ep);
}

WRAP(ep_get_status, DAT_EP_HANDLE ep, DAT_EP_STATE *state, DAT_BOOLEAN *receives_idle,
     DAT_BOOLEAN *requests_idle)
{
	if (receives_idle && requests_idle && BUG("ep/idle-flags-swapped"))
		return next_ep_get_status(ep, state, requests_idle, receives_idle);
	return next_ep_get_status(ep, state, receives_idle, requests_idle);
}

WRAP(ep_modify, DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM *param)
{
	if (mask & DAT_EP_FIELD_CONNECT_EVD_HANDLE && BUG("ep/modify-keeps-connection-dispatcher"))
		mask &= ~DAT_EP_FIELD_CONNECT_EVD_HANDLE;
	if (mask & DAT_EP_FIELD_EP_ATTR_MAX_RECV_IOV && BUG_IN(scm, "ep/modify-keeps-receive-segments"))
		mask &= ~DAT_EP_FIELD_EP_ATTR_MAX_RECV_IOV;
	return next_ep_modify(ep, mask, param);
}

WRAP(ep_query, DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, DAT_EP_PARAM *param)
{
	DAT_RETURN status = next_ep_query(ep, mask, param);

	if (status == DAT_SUCCESS && mask & DAT_EP_FIELD_REQUEST_EVD_HANDLE &&
	    param->request_evd_handle != param->recv_evd_handle &&
	    BUG_IN(cma, "ep/query-gives-receive-dispatcher-twice"))
		param->request_evd_handle = param->recv_evd_handle;
	return status;
}

WRAP(ep_create, EP_CREATE_PARAMETERS)
{
	DAT_EP_ATTR changed;

	if (attributes && attributes->max_recv_iov > attributes->max_request_iov &&
	    BUG("ep/request-segments-used-for-receives")) {
		changed = *attributes;
		changed.max_recv_iov = changed.max_request_iov;
		attributes = &changed;
	}
	return next_ep_create(EP_CREATE_ARGUMENTS);
}
