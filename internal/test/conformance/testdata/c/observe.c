#include "observe.h"

#include <poll.h>

const char *error_name(int error)
{
	const char *name = error > 0 ? strerrorname_np(error) : NULL;

	return error == 0 ? "ok" : name ? name : "not an errno value";
}

const char *state_name(enum ibv_qp_state state)
{
	static const char *const names[] = {"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};

	return state < COUNT(names) ? names[state] : "unknown";
}

bool readable(int fd, int milliseconds)
{
	return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, milliseconds) > 0;
}

void give_up(const char *condition)
{
	fprintf(stderr, "set-up failed: %s: %s\n", condition, strerror(errno));
	exit(EXIT_FAILURE);
}
