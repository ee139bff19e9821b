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

DAT_RETURN dat_ia_query(DAT_IA_HANDLE ia, DAT_EVD_HANDLE *async, DAT_IA_ATTR_MASK ia_mask,
			DAT_IA_ATTR *adapter, DAT_PROVIDER_ATTR_MASK provider_mask,
			DAT_PROVIDER_ATTR *provider)
{
	__typeof__(dat_ia_query) *real = dlsym(RTLD_NEXT, "dat_ia_query");
	DAT_RETURN status = real(ia, async, ia_mask, adapter, provider_mask, provider);

	if (status != DAT_SUCCESS || !provider_mask || !planted("no-fetch-and-add"))
		return status;
	for (int i = 0; i < provider->num_provider_specific_attr; i++)
		if (strcmp(provider->provider_specific_attr[i].name, "DAT_IB_FETCH_AND_ADD") == 0)
			provider->provider_specific_attr[i].value = "FALSE";
	return status;
}
