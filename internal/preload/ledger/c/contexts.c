/* The data path and the extended verbs are inline functions that call through the device context,
 * so the ledger replaces the pointers there, and keeps the device's own. */
#include "wrapper.h"

enum {
	MAX_CONTEXTS = 1024
};

static struct device_ops watched[MAX_CONTEXTS];
static unsigned watched_used;

static struct device_ops *find(const struct ibv_context *context)
{
	for (unsigned i = 0, used = LOAD(watched_used); i < used; i++)
		if (LOAD(watched[i].context) == context)
			return &watched[i];
	return NULL;
}

static void hook_extended(struct verbs_context *extended, struct device_ops *saved)
{
#define HOOK(operation)                                                                                      \
	if (verbs_get_ctx_op(&extended->context, operation)) {                                               \
		saved->operation = extended->operation;                                                      \
		STORE(extended->operation, operation);                                                       \
	}
	HOOK(query_port)
	HOOK(create_cq_ex)
	HOOK(create_srq_ex)
	HOOK(create_qp_ex)
#undef HOOK
}

static void hook(struct ibv_context *context)
{
	LOCKED();
	if (is_hooked(&context->ops))
		return;
	struct device_ops *saved = find(context);

	if (!saved && !(saved = find(NULL))) {
		if (watched_used == MAX_CONTEXTS) {
			record->incomplete = 1;
			return;
		}
		saved = &watched[ADD(watched_used, 1) - 1];
	}
	saved->closing = false;
	saved->basic = context->ops;
	STORE(saved->context, context);
	hook_data_path(&context->ops);
	if (verbs_get_ctx(context))
		hook_extended(verbs_get_ctx(context), saved);
}

void context_watch(const struct wrapped *call, struct ibv_context *context)
{
	if (!context)
		return;
	hook(context);
	if (!is_internal(call))
		note_name(&record->devices, context->device->name);
}

/* Closing takes two steps, since another thread's new context may take the address in between. */
void context_closing(const struct ibv_context *context)
{
	LOCKED();
	struct device_ops *saved = context ? find(context) : NULL;

	if (saved)
		saved->closing = true;
}

void context_closed(const struct ibv_context *context)
{
	LOCKED();
	struct device_ops *saved = context ? find(context) : NULL;

	if (saved && saved->closing)
		STORE(saved->context, NULL);
}

const struct device_ops *device_ops(struct wrapped *call, const struct ibv_context *context)
{
	const struct device_ops *ops = context ? find(context) : NULL;

	if (!ops) {
		object_is_dead((struct use){KIND_CONTEXT, context}, call->id, call->caller);
		refuse(call, EINVAL);
	}
	return ops;
}
