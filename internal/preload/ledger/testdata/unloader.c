/* Loads $LEAVER, and unloads it in dat_ia_close, as libdat2 does with a provider. */
#include <dat2/udat.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *leaver;

__attribute__((constructor)) static void load(void)
{
	leaver = dlopen(getenv("LEAVER"), RTLD_NOW);
}

DAT_RETURN dat_ia_close(DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags)
{
	((void (*)(void))dlsym(leaver, "start"))();
	dlclose(leaver);
	dprintf(STDOUT_FILENO, "unloaded\n");
	return ((__typeof__(&dat_ia_close))dlsym(RTLD_NEXT, "dat_ia_close"))(ia, flags);
}
