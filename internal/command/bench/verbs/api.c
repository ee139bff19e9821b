#define _GNU_SOURCE
#include "api.h"

#include <dlfcn.h>
#include <string.h>

struct verbs_calls verbs_go_calls;

/* The global scope comes first, so that a preloaded library can wrap any function. */
#define RESOLVE(result, name, parameters, arguments)                                                         \
	if (!(verbs_go_calls.name = dlsym(RTLD_DEFAULT, #name)))                                             \
		return strdup("it lacks " #name);

char *verbs_go_load_ibverbs(void)
{
	if (!dlopen("libibverbs.so.1", RTLD_NOW | RTLD_GLOBAL))
		return strdup(dlerror());
	IBVERBS_CALLS(RESOLVE)
	return NULL;
}

char *verbs_go_load_rdmacm(void)
{
	if (!dlopen("librdmacm.so.1", RTLD_NOW | RTLD_GLOBAL))
		return strdup(dlerror());
	RDMACM_CALLS(RESOLVE)
	return NULL;
}

const char *verbs_go_library(void)
{
	Dl_info found;

	return dladdr(verbs_go_calls.ibv_open_device, &found) ? found.dli_fname : "";
}

struct ibv_qp *verbs_go_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct verbs_context *extended = verbs_get_ctx_op(context, create_qp_ex);

	errno = EOPNOTSUPP;
	return extended ? extended->create_qp_ex(context, attr) : NULL;
}

struct ibv_srq *verbs_go_create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	struct verbs_context *extended = verbs_get_ctx_op(context, create_srq_ex);

	errno = EOPNOTSUPP;
	return extended ? extended->create_srq_ex(context, attr) : NULL;
}
