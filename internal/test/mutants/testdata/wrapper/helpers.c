/* What several bugs need to know or do. */
#include "mutant.h"

enum {
	MAX_ATTRIBUTES = 64
};

bool is_datagram_endpoint(DAT_EP_HANDLE ep)
{
	DAT_EP_PARAM param;

	return real.ep_query_func(ep, DAT_EP_FIELD_ALL, &param) == DAT_SUCCESS &&
	       (int)param.ep_attr.service_type == DAT_IB_SERVICE_TYPE_UD;
}

bool in_state(DAT_EP_HANDLE ep, DAT_EP_STATE state)
{
	DAT_EP_STATE actual;

	return real.ep_get_status_func(ep, &actual, NULL, NULL) == DAT_SUCCESS && actual == state;
}

void set_attribute(DAT_PROVIDER_ATTR *attributes, const char *name, const char *value)
{
	static DAT_NAMED_ATTR copy[MAX_ATTRIBUTES];

	if (attributes->num_provider_specific_attr > MAX_ATTRIBUTES)
		abort();
	for (int i = 0; i < attributes->num_provider_specific_attr; i++) {
		copy[i] = attributes->provider_specific_attr[i];
		if (strcmp(copy[i].name, name) == 0)
			copy[i].value = value;
	}
	attributes->provider_specific_attr = copy;
}

void leak(size_t size)
{
	/* Volatile, or the compiler would leave the allocation out. */
	void *volatile block = malloc(size);

	(void)block;
}
