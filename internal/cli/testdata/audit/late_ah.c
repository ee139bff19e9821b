/* Plants a bug in a real provider: with LATE_AH set, address handles go only with their protection
 * domain, long after their endpoint. It must come before the ledger in LD_PRELOAD. */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdlib.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static struct ibv_ah *kept[256];
static unsigned kept_count;

int ibv_destroy_ah(struct ibv_ah *ah)
{
	if (!getenv("LATE_AH"))
		return NEXT(ibv_destroy_ah)(ah);
	kept[__atomic_fetch_add(&kept_count, 1, __ATOMIC_SEQ_CST)] = ah;
	return 0;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	while (kept_count)
		NEXT(ibv_destroy_ah)(kept[--kept_count]);
	return NEXT(ibv_dealloc_pd)(pd);
}
