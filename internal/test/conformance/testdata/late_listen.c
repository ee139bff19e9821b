/* Preloaded, this makes a server slow to listen, so that a client that does not wait is refused. */
#include <dlfcn.h>
#include <rdma/rdma_cma.h>
#include <unistd.h>

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	__typeof__(rdma_listen) *real = dlsym(RTLD_NEXT, "rdma_listen");

	usleep(500000);
	return real(id, backlog);
}
