#include "mutant.h"

IMPORT(DAT_RETURN, dat_registry_add_provider, DAT_PROVIDER *table, const DAT_PROVIDER_INFO *info)
{
	DAT_RETURN status = next_dat_registry_add_provider(table, info);
	DAT_PROVIDER_INFO other = *info;

	if (!info->is_thread_safe && BUG("registry/also-registers-as-thread-safe")) {
		other.is_thread_safe = DAT_TRUE;
		next_dat_registry_add_provider(table, &other);
	}
	return status;
}

IMPORT(DAT_RETURN, dat_registry_remove_provider, DAT_PROVIDER *table, const DAT_PROVIDER_INFO *info)
{
	return BUG("registry/stays-registered-when-unloaded")
		       ? DAT_SUCCESS
		       : next_dat_registry_remove_provider(table, info);
}
