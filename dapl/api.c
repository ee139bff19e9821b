#define _GNU_SOURCE
#include "api.h"

#include <dlfcn.h>

struct dat_functions dapl_go_functions;

/* dlerror's text belongs to the thread, which the goroutine may have left by the time it is read. */
static const char *load_error(const char *fallback)
{
	static char copy[1024];
	const char *message = dlerror();

	snprintf(copy, sizeof(copy), "%s", message ? message : fallback);
	return copy;
}

const char *dapl_go_load(const char *library)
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
