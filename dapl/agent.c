#include "agent.h"

#include <errno.h>
#include <unistd.h>

static void notify(DAT_PVOID instance, DAT_EVD_HANDLE evd)
{
	uint64_t value = (uintptr_t)evd;
	int saved = errno;

	/* The pipe does not block, and a full one has woken its reader already. */
	while (write((int)(intptr_t)instance, &value, sizeof(value)) < 0 && errno == EINTR)
		;
	errno = saved;
}

DAT_OS_WAIT_PROXY_AGENT dapl_go_agent(int fd)
{
	if (fd < 0)
		return DAT_OS_WAIT_PROXY_AGENT_NULL;
	return (DAT_OS_WAIT_PROXY_AGENT){.instance_data = (DAT_PVOID)(intptr_t)fd,
					 .proxy_agent_func = notify};
}

int dapl_go_agent_fd(DAT_OS_WAIT_PROXY_AGENT agent)
{
	return agent.proxy_agent_func == notify ? (int)(intptr_t)agent.instance_data : -1;
}
