/* The device list, contexts and protection domains. */
#include "objects.h"
#include "quirks.h"

static struct {
	struct ibv_device verbs;
	/* A driver's library, such as libmlx5, looks here to see whether the device is its own. */
	void *of_no_driver[16];
} device = {
	.verbs.node_type = IBV_NODE_CA,
	.verbs.transport_type = IBV_TRANSPORT_IB,
	.verbs.name = SIB_DEVICE_NAME,
	.verbs.dev_name = SIB_DEVICE_NAME,
};

SIB_EXPORT struct ibv_device **(ibv_get_device_list)(int *count)
{
	struct ibv_device **list = calloc(2, sizeof(*list));

	sib_lock();
	if (list && process_attach())
		list[0] = &device.verbs;
	if (sib.profile.iwarp || sib_quirks.iwarp)
		device.verbs.transport_type = IBV_TRANSPORT_IWARP;
	if (count)
		*count = list && list[0];
	return sib_unlock_made(list, list ? 0 : ENOMEM);
}

SIB_EXPORT void ibv_free_device_list(struct ibv_device **list)
{
	free(list);
}

SIB_EXPORT const char *ibv_get_device_name(struct ibv_device *which)
{
	return which ? which->name : NULL;
}

SIB_EXPORT __be64 ibv_get_device_guid(struct ibv_device *which)
{
	return which == &device.verbs ? guid_of(sib.lid) : 0;
}

SIB_EXPORT int ibv_get_device_index(struct ibv_device *which)
{
	(void)which;
	return -1; /* The kernel does not know this device. */
}

/* A verb that the header reaches through a NULL entry fails there with EOPNOTSUPP. */
static const struct verbs_context operations = {
	.query_port = query_port_ex,
	.query_device_ex = query_device_ex,
	.create_qp_ex = create_qp_ex,
	.get_srq_num = get_srq_num,
	.create_srq_ex = create_srq_ex,
	.open_xrcd = open_xrcd,
	.close_xrcd = close_xrcd,
	.sz = sizeof(struct verbs_context),
	.context.device = &device.verbs,
	.context.ops.poll_cq = poll_cq,
	.context.ops.req_notify_cq = req_notify_cq,
	.context.ops.post_srq_recv = post_srq_recv,
	.context.ops.post_send = post_send,
	.context.ops.post_recv = post_recv,
	.context.cmd_fd = -1,
	.context.num_comp_vectors = 1,
	.context.mutex = PTHREAD_MUTEX_INITIALIZER,
};

static int new_context(struct context **made)
{
	struct context *context = object_new(KIND_CONTEXT, sizeof(*context), NULL);

	if (!context)
		return ENOMEM;
	int error = event_queue_open(&context->events);
	if (error) {
		object_free(&context->object);
		return error;
	}
	for (int kind = 0; kind < KIND_CONTEXT; kind++)
		list_init(&context->objects[kind]);
	context->verbs = operations;
	if (sib.profile.driver == SIB_EFA)
		efa_install(&context->verbs);
	if (sib.profile.post_delay)
		context->verbs.context.ops.poll_cq = poll_cq_and_doorbells;
	if (!(device_capabilities() & IBV_DEVICE_XRC))
		context->verbs.open_xrcd = NULL;
	context->verbs.context.abi_compat = __VERBS_ABI_IS_EXTENDED;
	context->verbs.context.async_fd = context->events.fd;
	*made = context;
	return 0;
}

SIB_EXPORT struct ibv_context *ibv_open_device(struct ibv_device *which)
{
	struct context *context = NULL;
	int error = which == &device.verbs ? process_join() : ENODEV;

	if (!error) {
		sib_lock();
		error = sib_unlock_with(new_context(&context));
		if (!error)
			return &context->verbs.context;
		process_leave();
	}
	errno = error;
	return NULL;
}

/* The kernel too destroys whatever a closed context still holds. */
static void destroy_context(struct context *context)
{
	static void (*const destroy[KIND_CONTEXT])(struct object *) = {
		[KIND_QP] = qp_destroy,	   [KIND_SRQ] = srq_destroy, [KIND_AH] = ah_destroy,
		[KIND_MR] = mr_destroy,	   [KIND_CQ] = cq_destroy,   [KIND_CHANNEL] = channel_destroy,
		[KIND_XRCD] = object_free, [KIND_PD] = object_free,
	};

	for (int kind = 0; kind < KIND_CONTEXT; kind++)
		list_each(node, &context->objects[kind])
			destroy[kind](container_of(node, struct object, node));
	event_queue_close(&context->events);
	object_free(&context->object);
	sib_broadcast();
}

SIB_EXPORT int ibv_close_device(struct ibv_context *handle)
{
	sib_lock();
	struct context *context = context_of(handle);

	if (context)
		destroy_context(context);
	if (sib_unlock_with(context ? 0 : EINVAL))
		return -1;
	process_leave();
	return 0;
}

SIB_EXPORT struct ibv_pd *ibv_alloc_pd(struct ibv_context *handle)
{
	static uint32_t handles;

	sib_lock();
	struct context *context = context_of(handle);
	struct pd *pd = context ? object_new(KIND_PD, sizeof(*pd), context) : NULL;

	if (!pd)
		return sib_unlock_made(NULL, context ? ENOMEM : EINVAL);
	pd->verbs = (struct ibv_pd){.context = handle, .handle = handles++};
	return sib_unlock_made(&pd->verbs, 0);
}

SIB_EXPORT int ibv_dealloc_pd(struct ibv_pd *handle)
{
	sib_lock();
	return sib_unlock_with(object_destroy(pd_of(handle), object_free));
}
