/* Choosing a scenario, and its processes. */
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "rig.h"

#define PATIENCE 120 /* seconds; only a failure waits it out */

static struct {
	const char *name;
	void (*run)(int);
} scenarios[128];
static int scenario_count;

void add_scenario(const char *name, void (*run)(int))
{
	scenarios[scenario_count].name = name;
	scenarios[scenario_count++].run = run;
}

void give_up(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: process %d expected %s (errno: %m)\n", file, line, getpid(), condition);
	fflush(stdout);
	_exit(1);
}

double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

void be_patient(double start)
{
	expect(seconds() - start < PATIENCE);
	usleep(200);
}

struct peer spawn(void (*run)(struct peer parent, int argument), int argument)
{
	int sockets[2];

	ibv_free_device_list(ibv_get_device_list(NULL));
	expect(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) == 0);
	fflush(stdout);
	pid_t pid = fork();
	expect(pid >= 0);
	close(sockets[pid ? 1 : 0]);
	if (pid)
		return (struct peer){pid, sockets[0]};
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	run((struct peer){getppid(), sockets[1]}, argument);
	exit(0);
}

static int next_status(struct peer child)
{
	int status;

	expect(waitpid(child.pid, &status, WUNTRACED) == child.pid);
	if (!WIFSTOPPED(status))
		close(child.socket);
	return status;
}

void await_success(struct peer child)
{
	expect(next_status(child) == 0);
}

void freeze(struct peer child)
{
	kill(child.pid, SIGSTOP);
	expect(WIFSTOPPED(next_status(child)));
}

void murder(struct peer child)
{
	kill(child.pid, SIGKILL);
	expect(WTERMSIG(next_status(child)) == SIGKILL);
}

void meet(struct peer peer)
{
	char byte = 0;

	expect(write(peer.socket, &byte, 1) == 1 && read(peer.socket, &byte, 1) == 1);
}

static unsigned char pattern(size_t index, uint32_t seed)
{
	return (uint32_t)(index + seed) * 2654435761u >> 24;
}

void fill(unsigned char *memory, size_t length, uint32_t seed)
{
	for (size_t i = 0; i < length; i++)
		memory[i] = pattern(i, seed);
}

bool is_filled(const unsigned char *memory, size_t length, uint32_t seed)
{
	for (size_t i = 0; i < length; i++)
		if (memory[i] != pattern(i, seed))
			return false;
	return true;
}

long ring_kib(void)
{
	char path[4096];
	struct stat file;

	snprintf(path, sizeof(path), "%s/wire", getenv("DTESTX_FABRIC"));
	expect(stat(path, &file) == 0);
	return file.st_blocks / 2;
}

int main(int argc, char **argv)
{
	for (int i = 0; i < scenario_count && argc == 3; i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			scenarios[i].run(atoi(argv[2]));
			return 0;
		}
	}
	fprintf(stderr, "usage: %s SCENARIO NUMBER\n", argv[0]);
	return 2;
}
