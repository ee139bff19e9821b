/* The entry points that libdat2 calls: they load the real provider and patch the table that it registers. */
#include "mutant.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>

#define EXPORT __attribute__((visibility("default")))

DAT_PROVIDER real;
struct hook *hooks;

static void *library;
static const char *planted;

bool fires(const char *name)
{
	static atomic_flag announced = ATOMIC_FLAG_INIT;

	if (!planted || strcmp(planted, name) != 0)
		return false;
	if (!atomic_flag_test_and_set(&announced)) {
		int saved = errno;

		fprintf(stderr, "mutant fired: %s\n", name);
		errno = saved;
	}
	return true;
}

/* Each adapter has a table of its own, which the provider's handles point to. */
static void patch(DAT_PROVIDER *table)
{
	if (real.ia_open_func && table->ia_open_func != real.ia_open_func)
		return; /* registered again, and patched already */
	real = *table;
	hook_posts(table);
	hook_events(table);
	each_hook(hook, HOOK_FUNCTION) {
		void **slot = (void **)((char *)table + hook->offset);

		*hook->next = *slot;
		*slot = hook->function;
	}
}

IMPORT(DAT_RETURN, dat_registry_add_provider, DAT_PROVIDER *table, const DAT_PROVIDER_INFO *info)
{
	patch(table);
	return next_dat_registry_add_provider(table, info);
}

/* Without the real provider nothing registers, and the open fails. */
EXPORT void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *instance)
{
	const char *path = getenv("DTESTX_MUTANT_LIBRARY");

	planted = getenv("DTESTX_MUTANT");
	library = path ? dlopen(path, RTLD_NOW) : NULL;
	if (!library) {
		fprintf(stderr, "mutant: DTESTX_MUTANT_LIBRARY: %s\n", path ? dlerror() : "not set");
		return;
	}
	each_hook(hook, HOOK_IMPORT)
		replace_import(library, hook);
	((DAT_PROVIDER_INIT_FUNC)dlsym(library, DAT_PROVIDER_INIT_FUNC_STR))(info, instance);
}

EXPORT void dat_provider_fini(const DAT_PROVIDER_INFO *info)
{
	if (!library)
		return;
	((DAT_PROVIDER_FINI_FUNC)dlsym(library, DAT_PROVIDER_FINI_FUNC_STR))(info);
	dlclose(library);
}
