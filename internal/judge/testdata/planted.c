/* Preloaded, this plants the bug that $PLANTED_BUG names in a call that every test makes. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <dat2/udat.h>
#include <infiniband/verbs.h>

static int planted(const char *bug)
{
	const char *chosen = getenv("PLANTED_BUG");

	return chosen && strcmp(chosen, bug) == 0;
}

DAT_RETURN dat_pz_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE *pz)
{
	__typeof__(dat_pz_create) *real = dlsym(RTLD_NEXT, "dat_pz_create");

	if (planted("crash"))
		abort();
	while (planted("hang"))
		pause();
	if (planted("leak"))
		ibv_open_device(ibv_get_device_list(NULL)[0]);
	return real(ia, pz);
}
