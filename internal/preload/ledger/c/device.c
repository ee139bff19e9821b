/* Wrappers: devices, their attributes and their events. */
#include "heap.h"
#include "wrapper.h"

#include <string.h>

#undef ibv_get_device_list
#undef ibv_query_port

/* A provider gets a copy of the list on its own heap, where a leak of it shows. The original follows the
 * NULL. */
static struct ibv_device **lend_list(struct ibv_device **list, uintptr_t caller)
{
	size_t length = 0;

	while (list[length++])
		;
	struct ibv_device **copy =
		block_make((length + 1) * sizeof(*copy), 0, false, (struct origin){.caller = caller});

	if (!copy)
		return list;
	memcpy(copy, list, length * sizeof(*copy));
	memcpy(copy + length, &list, sizeof(list));
	return copy;
}

EXPORT void ibv_free_device_list(struct ibv_device **list)
{
	static void (*real)(struct ibv_device **);
	struct ibv_device **original = list;
	size_t size;

	if (block_size(list, &size)) {
		memcpy(&original, (char *)list + size - sizeof(original), sizeof(original));
		block_free(list, ORIGIN);
	}
	if (!LOAD(real))
		STORE(real, next_in_library("ibv_free_device_list", "IBVERBS_1.1", "libibverbs.so.1"));
	LOAD(real)(original);
}

EXPORT struct ibv_device **ibv_get_device_list(int *count)
{
	WRAP(ibv_get_device_list);
	struct ibv_device **list = admit(&call) ? REAL(ibv_get_device_list)(count) : NULL;

	if (call.refusal && count)
		*count = 0;
	end_errno(&call, list ? 0 : -1);
	return list && is_provider(call.caller) ? lend_list(list, call.caller) : list;
}

EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	WRAP(ibv_open_device);
	struct ibv_context *context = admit(&call) ? REAL(ibv_open_device)(device) : NULL;

	context_watch(&call, context);
	return end_create(&call, KIND_CONTEXT, context);
}

EXPORT int ibv_close_device(struct ibv_context *context)
{
	WRAP(ibv_close_device, {KIND_CONTEXT, context});
	if (!admit_destroy(&call))
		return end_destroy_errno(&call, 0);
	context_closing(context);
	int status = REAL(ibv_close_device)(context);

	if (status == 0)
		context_closed(context);
	return end_destroy_errno(&call, status);
}

EXPORT int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	WRAP(ibv_query_device, {KIND_CONTEXT, context});
	int status = end_call(&call, admit(&call) ? REAL(ibv_query_device)(context, attr) : 0);

	if (status == 0 && !is_internal(&call)) {
		context_watch(&call, context);
		LOCKED();
		attributes.device = *attr;
		attributes.device_queried = 1;
	}
	return status;
}

static int end_port_query(struct wrapped *call, int status, const void *attr)
{
	status = end_call(call, status);
	if (status == 0 && !is_internal(call)) {
		LOCKED();
		/* The caller's structure may be the old one, which ends here. */
		memcpy(&attributes.port, attr, offsetof(struct ibv_port_attr, link_layer) + 1);
		attributes.port_queried = 1;
	}
	return status;
}

EXPORT int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *attr)
{
	WRAP(ibv_query_port, {KIND_CONTEXT, context});
	return end_port_query(&call, admit(&call) ? REAL(ibv_query_port)(context, port, attr) : 0, attr);
}

/* The header's ibv_query_port prefers this operation to the function, where a context has it. */
int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t size)
{
	WRAP(ibv_query_port, {KIND_CONTEXT, context});
	const struct device_ops *ops = admit(&call) ? device_ops(&call, context) : NULL;

	return end_port_query(&call, ops ? ops->query_port(context, port, attr, size) : 0, attr);
}

EXPORT int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	WRAP(ibv_query_gid, {KIND_CONTEXT, context});
	return end_errno(&call, admit(&call) ? REAL(ibv_query_gid)(context, port, index, gid) : 0);
}

EXPORT int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
	WRAP(ibv_query_pkey, {KIND_CONTEXT, context});
	return end_errno(&call, admit(&call) ? REAL(ibv_query_pkey)(context, port, index, pkey) : 0);
}

EXPORT int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	WRAP(ibv_get_async_event, {KIND_CONTEXT, context});
	int status = end_errno(&call, admit(&call) ? REAL(ibv_get_async_event)(context, event) : 0);

	if (status == 0)
		report_trouble(&call,
			       (struct incident){.what = INCIDENT_ASYNC_EVENT, .code = event->event_type});
	return status;
}
