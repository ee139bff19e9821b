#define _GNU_SOURCE
#include "api.h"

#include <dlfcn.h>

struct dat_functions dapl_go_functions;

static char *load_error(const char *fallback)
{
	const char *message = dlerror();

	return strdup(message ? message : fallback);
}

char *dapl_go_load(const char *library)
{
	if (!dlopen(library, RTLD_NOW | RTLD_GLOBAL))
		return load_error(library);

/* The global scope comes first, so that a preloaded library can wrap any function. */
#define RESOLVE(name)                                                                                        \
	if (!(DAT.name = dlsym(RTLD_DEFAULT, "dat_" #name)))                                                 \
		return load_error("dat_" #name);
	DAT_FUNCTIONS(RESOLVE)
	return NULL;
}
