/* Finding the functions that the ledger wraps. */
#include "ledger.h"

#include <dlfcn.h>

void *next_in_libc(const char *name)
{
	/* An older dlsym allocates, and copes when that fails. */
	if (self.resolving)
		return NULL;
	KEEP_ERRNO();
	self.resolving = true;
	void *function = dlsym(RTLD_NEXT, name);
	self.resolving = false;
	return function;
}

static bool same_library(void *a, void *b)
{
	Dl_info of_a, of_b;

	return dladdr(a, &of_a) && dladdr(b, &of_b) && of_a.dli_fbase == of_b.dli_fbase;
}

/* The library is kept open for good: the last dat_ia_close would unload libibverbs along with the
 * provider, and leave the pointer dangling. */
void *next_in_library(const char *name, const char *version, const char *soname)
{
	KEEP_ERRNO();
	void *function = dlsym(RTLD_NEXT, name);
	Dl_info info;

	/* RTLD_NEXT does not see a library that a plug-in loaded for itself. */
	const char *file = function && dladdr(function, &info) ? info.dli_fname : soname;
	void *library = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);

	if (library && !function)
		function = dlsym(library, name);
	if (library && function && version) {
		/* The real libibverbs has several versions of a symbol, and a stand-in has none. */
		void *versioned = dlvsym(library, name, version);

		if (versioned && same_library(versioned, function))
			function = versioned;
	}
	dlerror();
	return function;
}
