/* A wait proxy agent that writes the triggering dispatcher's handle to a pipe. */
#ifndef DAPL_AGENT_H
#define DAPL_AGENT_H

#include "api.h"

/* The agent for a pipe's write end, or DAT_OS_WAIT_PROXY_AGENT_NULL if fd is negative. */
DAT_OS_WAIT_PROXY_AGENT dapl_go_agent(int fd);

/* The inverse of dapl_go_agent: -1 for any agent that it did not make. */
int dapl_go_agent_fd(DAT_OS_WAIT_PROXY_AGENT agent);

#endif
