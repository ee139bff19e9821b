#include "verbs.h"

#include <dlfcn.h>

#define OWN(name) .name = ibv_##name,
#define LOOK_UP(name) cm_verbs.name = dlsym(program, "ibv_" #name) ?: (void *)cm_verbs.name;

struct cm_verbs cm_verbs = {CM_VERBS(OWN)};

/* RTLD_DEFAULT would not do: it starts with this library, which binds to itself. */
__attribute__((constructor)) static void look_up_verbs(void)
{
	void *program = dlopen(NULL, RTLD_LAZY);

	if (!program)
		return;
	CM_VERBS(LOOK_UP)
	dlclose(program);
}
