/*
 * Preloaded into a stock server and its client, this holds each connect until its listener exists.
 * The tools tell the client to go ahead before they listen, and their clients cannot try again:
 * dtest, dtestcm and dtestx at dat_psp_create, and perftest -R at its second rdma_listen.
 *
 * The kernel lists TCP listeners. A DAT or rdmacm listener is announced by an abstract socket,
 * which belongs to the network namespace and ends with its process.
 */
#include <dat2/udat.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <rdma/rdma_cma.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

enum {
	POLL_MICROSECONDS = 1000,
	POLLS = 120000 /* Two minutes or more: the server has died. */
};

static struct sockaddr_un sign(const char *layer, unsigned long port)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "listen-first/%s/%lu", layer, port);
	return address;
}

/* Closing the result withdraws the announcement. It is -1 if the port is announced already. */
static int announce(const char *layer, unsigned long port)
{
	struct sockaddr_un address = sign(layer, port);
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;
	close(fd);
	return -1;
}

static bool announced(const char *layer, unsigned long port)
{
	struct sockaddr_un address = sign(layer, port);
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool found = REAL(connect)(fd, (struct sockaddr *)&address, sizeof(address)) == 0;

	close(fd);
	return found;
}

static bool listed_in(const char *path, unsigned long port)
{
	FILE *table = fopen(path, "re");
	char line[256];
	unsigned long local, state;
	bool found = false;

	while (table && !found && fgets(line, sizeof(line), table))
		found = sscanf(line, "%*d: %*[0-9A-F]:%lx %*s %lx", &local, &state) == 2 && local == port &&
			state == 0x0A; /* TCP_LISTEN */
	if (table)
		fclose(table);
	return found;
}

/* These servers accept only once, so a probe would end them. */
static bool listed(const char *layer __attribute__((unused)), unsigned long port)
{
	return listed_in("/proc/self/net/tcp", port) || listed_in("/proc/self/net/tcp6", port);
}

static void hold(bool (*listening)(const char *, unsigned long), const char *layer, unsigned long port)
{
	for (int polls = 0; !listening(layer, port); polls++) {
		if (polls == POLLS) {
			fprintf(stderr, "listen-first: nothing listens on %s port %lu\n", layer, port);
			_exit(EXIT_FAILURE);
		}
		usleep(POLL_MICROSECONDS);
	}
}

/* The tools meet over a blocking TCP socket. scm's do not block, and come behind dat_ep_connect. */
int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
	const struct sockaddr_in *to = address.__sockaddr_in__;
	int type = 0;

	getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(type)});
	if (type == SOCK_STREAM && (to->sin_family == AF_INET || to->sin_family == AF_INET6) &&
	    !(fcntl(fd, F_GETFL) & O_NONBLOCK))
		hold(listed, "TCP", ntohs(to->sin_port));
	return REAL(connect)(fd, address, size);
}

DAT_RETURN dat_psp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE evd, DAT_PSP_FLAGS flags,
			  DAT_PSP_HANDLE *psp)
{
	DAT_RETURN status = REAL(dat_psp_create)(ia, qualifier, evd, flags, psp);

	if (status == DAT_SUCCESS)
		announce("DAT", qualifier);
	return status;
}

DAT_RETURN dat_ep_connect(DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR address, DAT_CONN_QUAL qualifier,
			  DAT_TIMEOUT timeout, DAT_COUNT size, const DAT_PVOID data, DAT_QOS qos,
			  DAT_CONNECT_FLAGS flags)
{
	hold(announced, "DAT", qualifier);
	return REAL(dat_ep_connect)(ep, address, qualifier, timeout, size, data, qos, flags);
}

/* perftest listens on one port twice, so the newest listener's announcement ends with it. */
static _Atomic(struct rdma_cm_id *) listener;
static atomic_int announcement;

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	int status = REAL(rdma_listen)(id, backlog);

	if (status == 0) {
		announcement = announce("rdmacm", ntohs(id->route.addr.src_sin.sin_port));
		listener = id;
	}
	return status;
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
	struct rdma_cm_id *expected = id;

	if (id && atomic_compare_exchange_strong(&listener, &expected, NULL))
		close(announcement);
	return REAL(rdma_destroy_id)(id);
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	hold(announced, "rdmacm", ntohs(id->route.addr.dst_sin.sin_port));
	return REAL(rdma_connect)(id, param);
}
