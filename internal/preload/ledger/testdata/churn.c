/* Makes and destroys very many address handles, prints by how many KiB the process grew after the
 * first of them, and then destroys a stale handle while a newer one is live. */
#include <infiniband/verbs.h>
#include <stdio.h>
#include <sys/resource.h>

static long churn(int times)
{
	struct rusage usage;

	while (times--)
		ibv_destroy_ah(ibv_create_ah(NULL, NULL));
	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

int main(void)
{
	long warm = churn(20000);

	printf("%ld\n", churn(300000) - warm);

	struct ibv_ah *stale = ibv_create_ah(NULL, NULL);
	ibv_destroy_ah(stale);
	struct ibv_ah *fresh = ibv_create_ah(NULL, NULL);

	return ibv_destroy_ah(stale) == 0 || ibv_destroy_ah(fresh) != 0;
}
