#include "mutant.h"

WRAP(cno_wait, DAT_CNO_HANDLE cno, DAT_TIMEOUT timeout, DAT_EVD_HANDLE *evd)
{
	static _Thread_local DAT_EVD_HANDLE previous;

	if (timeout != DAT_TIMEOUT_INFINITE && timeout >= 1000 && BUG("cno/timeout-in-nanoseconds"))
		timeout /= 1000;
	DAT_RETURN status = next_cno_wait(cno, timeout, evd);

	if (status != DAT_SUCCESS || !*evd)
		return status;
	if (previous && previous != *evd && BUG_IN(scm, "cno/names-the-previous-dispatcher"))
		*evd = previous;
	previous = *evd;
	return status;
}

WRAP(evd_modify_cno, DAT_EVD_HANDLE evd, DAT_CNO_HANDLE cno)
{
	if (!cno && BUG("cno/detach-does-nothing"))
		return DAT_SUCCESS;
	return next_evd_modify_cno(evd, cno);
}

WRAP(evd_disable, DAT_EVD_HANDLE evd)
{
	return BUG("cno/disable-does-nothing") ? DAT_SUCCESS : next_evd_disable(evd);
}

WRAP(cno_modify_agent, DAT_CNO_HANDLE cno, DAT_OS_WAIT_PROXY_AGENT agent)
{
	if (!agent.proxy_agent_func && BUG("cno/agent-cannot-be-removed"))
		return DAT_SUCCESS;
	return next_cno_modify_agent(cno, agent);
}

WRAP(cno_create, DAT_IA_HANDLE ia, DAT_OS_WAIT_PROXY_AGENT agent, DAT_CNO_HANDLE *cno)
{
	if (agent.proxy_agent_func && BUG("cno/agent-ignored-at-creation"))
		agent = DAT_OS_WAIT_PROXY_AGENT_NULL;
	return next_cno_create(ia, agent, cno);
}
