// Prints the entries that libdat2 registered as it loaded.
#include <dat2/udat.h>
#include <stdio.h>

enum {
	MAX_ENTRIES = 256
};

int main(void)
{
	static DAT_PROVIDER_INFO entries[MAX_ENTRIES];
	DAT_PROVIDER_INFO *list[MAX_ENTRIES];
	DAT_COUNT count = 0;

	for (int i = 0; i < MAX_ENTRIES; i++)
		list[i] = &entries[i];
	if (dat_registry_list_providers(MAX_ENTRIES, &count, list) != DAT_SUCCESS)
		return 1;
	for (int i = 0; i < count; i++)
		printf("\nlisted u%u.%u %s %s\n", entries[i].dapl_version_major,
		       entries[i].dapl_version_minor, entries[i].is_thread_safe ? "true" : "false",
		       entries[i].ia_name);
	return 0;
}
