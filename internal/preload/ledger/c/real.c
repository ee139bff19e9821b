/* Finding the functions that the ledger wraps. */
#include "ledger.h"

#include <dlfcn.h>
#include <string.h>

static bool same_library(void *a, void *b)
{
	Dl_info of_a, of_b;

	return dladdr(a, &of_a) && dladdr(b, &of_b) && of_a.dli_fbase == of_b.dli_fbase;
}

void *next_in_libc(struct libc_symbol *symbol)
{
	/* An older dlsym allocates, and copes when that fails. */
	if (self.resolving)
		return NULL;
	KEEP_ERRNO();
	self.resolving = true;
	void *function = dlsym(RTLD_NEXT, symbol->name);

	/* Before glibc 2.36, dlsym finds the condition variables of 2002, which have another layout. */
	if (strncmp(symbol->name, "pthread_cond_", strlen("pthread_cond_")) == 0) {
		void *current = dlvsym(RTLD_NEXT, symbol->name, "GLIBC_2.3.2");

		if (!current)
			dlerror();
		else if (same_library(current, function))
			function = current;
	}
	STORE(symbol->function, function);
	self.resolving = false;
	return symbol->function;
}

__attribute__((constructor)) static void resolve_libc(void)
{
	extern struct libc_symbol __start_libc_symbols[] __attribute__((visibility("hidden")));
	extern struct libc_symbol __stop_libc_symbols[] __attribute__((visibility("hidden")));

	for (struct libc_symbol *symbol = __start_libc_symbols; symbol < __stop_libc_symbols; symbol++)
		next_in_libc(symbol);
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
