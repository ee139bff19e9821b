/* Calls of releases of rdma-core that may be later than the installed one, and those of other drivers. */
#include <dlfcn.h>
#include <infiniband/mlx5dv.h>

#include "rig.h"

static void *find(const char *name)
{
	void *function = dlsym(RTLD_DEFAULT, name);

	expect(function);
	errno = 0;
	return function;
}

SCENARIO(newer_calls)
{
	struct node node = node_open(8);
	uint64_t zeroes[16] = {0};
	void *(*make)(void *, void *);
	int (*call)(void *, uintptr_t, uintptr_t, void *);

	make = find("ibv_reg_mr_ex");
	expect(!make(node.pd, zeroes) && errno == EOPNOTSUPP);
	make = find("ibv_alloc_dmah");
	expect(!make(node.context, zeroes) && errno == EOPNOTSUPP);
	call = find("ibv_query_port_speed");
	expect(call(node.context, 1, (uintptr_t)zeroes, NULL) == EOPNOTSUPP);
	call = find("rdma_write_cm_event");
	expect(call(zeroes, 0, 0, NULL) == -1 && errno == EOPNOTSUPP);
	node_close(&node);
}

/* A driver's library looks behind the public device to see whether it is its own. */
SCENARIO(foreign_driver)
{
	struct node node = node_open(8);
	struct mlx5dv_context attr = {0};

	expect(!mlx5dv_is_supported(node.context->device));
	expect(mlx5dv_query_device(node.context, &attr) == EOPNOTSUPP);
	node_close(&node);
}
