/* Two habits of the real libibverbs that the software fabric lacks: it hands a freed handle's address
 * straight out again, and it has an obsolete version of each symbol beside the current one. */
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
	return malloc(sizeof(struct ibv_ah));
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
	free(ah);
	return 0;
}
