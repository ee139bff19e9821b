/* Habits of the real libibverbs and its drivers that the software fabric lacks: a freed handle's address is
 * handed straight out again, a handle lies OFFSET bytes into its allocation, and each symbol has an obsolete
 * version beside the current one. */
#include <infiniband/verbs.h>
#include <stdlib.h>

__asm__(".symver obsolete, ibv_create_ah@IBVERBS_1.0");
void obsolete(void)
{
	abort();
}

__asm__(".symver create, ibv_create_ah@@IBVERBS_1.1");
struct ibv_ah *create(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	(void)pd;
	(void)attr;
	return (struct ibv_ah *)((char *)malloc(OFFSET + sizeof(struct ibv_ah)) + OFFSET);
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
	free((char *)ah - OFFSET);
	return 0;
}
