/* Turns every call that posts a transfer into a struct post, shows it to the hooks, and passes it on. */
#include "mutant.h"

enum {
	MAX_SEGMENTS = 256,
	KIND_SLOTS = 65521
};

/* The providers leave a completion's operation unset, so the kind of each post is kept by its cookie. */
static _Atomic uint8_t kinds[KIND_SLOTS];

static _Atomic uint8_t *kind_slot(DAT_HANDLE queue, DAT_DTO_COOKIE cookie)
{
	return &kinds[((uintptr_t)queue * 40503 + cookie.as_64) % KIND_SLOTS];
}

bool was_posted_as(DAT_HANDLE queue, DAT_DTO_COOKIE cookie, enum post_kind kind)
{
	return *kind_slot(queue, cookie) == kind;
}

static DAT_RETURN extension(DAT_HANDLE handle, DAT_EXTENDED_OP op, ...)
{
	va_list args;

	va_start(args, op);
	DAT_RETURN status = real.handle_extendedop_func(handle, op, args);

	va_end(args);
	return status;
}

static DAT_RETURN pass_on(const struct post *p)
{
	switch (p->kind) {
	case POST_SEND:
		return real.ep_post_send_func(p->queue, p->count, p->local, p->cookie, p->flags);
	case POST_RECV:
		return real.ep_post_recv_func(p->queue, p->count, p->local, p->cookie, p->flags);
	case POST_WRITE:
		return real.ep_post_rdma_write_func(p->queue, p->count, p->local, p->cookie, p->remote,
						    p->flags);
	case POST_READ:
		return real.ep_post_rdma_read_func(p->queue, p->count, p->local, p->cookie, p->remote,
						   p->flags);
	case POST_IMMED:
		return extension(p->queue, DAT_IB_RDMA_WRITE_IMMED_OP, p->count, p->local, p->cookie,
				 p->remote, p->immediate, p->flags);
	case POST_ADD:
		return extension(p->queue, DAT_IB_FETCH_AND_ADD_OP, p->operand, p->local, p->cookie,
				 p->remote, p->flags);
	case POST_SWAP:
		return extension(p->queue, DAT_IB_CMP_AND_SWAP_OP, p->compare, p->operand, p->local,
				 p->cookie, p->remote, p->flags);
	case POST_DATAGRAM:
		return extension(p->queue, DAT_IB_UD_SEND_OP, p->count, p->local, p->route, p->cookie,
				 p->flags);
	case POST_SHARED_RECV:
		return real.srq_post_recv_func(p->queue, p->count, p->local, p->cookie);
	}
	abort();
}

/* The hooks see no post whose segments cannot be read. They change copies, never the consumer's memory. */
static DAT_RETURN submit(struct post post)
{
	DAT_LMR_TRIPLET local[MAX_SEGMENTS];
	DAT_RMR_TRIPLET remote;
	DAT_IB_ADDR_HANDLE route;

	if (post.count < 0 || post.count > MAX_SEGMENTS || (post.count && !post.local))
		return pass_on(&post);
	if (post.count)
		post.local = memcpy(local, post.local, post.count * sizeof(*local));
	if (post.remote)
		post.remote = memcpy(&remote, post.remote, sizeof(remote));
	if (post.route)
		post.route = memcpy(&route, post.route, sizeof(route));
	each_hook(hook, HOOK_POST)
		((void (*)(struct post *))hook->function)(&post);
	*kind_slot(post.queue, post.cookie) = post.kind;
	return post.dropped ? DAT_SUCCESS : pass_on(&post);
}

#define POST(what, ...)                                                                                      \
	submit((struct post){.kind = what,                                                                   \
			     .queue = queue,                                                                 \
			     .count = count,                                                                 \
			     .local = local,                                                                 \
			     .cookie = cookie,                                                               \
			     __VA_ARGS__})
#define POST_PARAMETERS DAT_HANDLE queue, DAT_COUNT count, DAT_LMR_TRIPLET *local, DAT_DTO_COOKIE cookie

static DAT_RETURN post_send(POST_PARAMETERS, DAT_COMPLETION_FLAGS flags)
{
	return POST(POST_SEND, .flags = flags);
}

static DAT_RETURN post_recv(POST_PARAMETERS, DAT_COMPLETION_FLAGS flags)
{
	return POST(POST_RECV, .flags = flags);
}

static DAT_RETURN post_write(POST_PARAMETERS, const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	return POST(POST_WRITE, .remote = (DAT_RMR_TRIPLET *)remote, .flags = flags);
}

static DAT_RETURN post_read(POST_PARAMETERS, const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	return POST(POST_READ, .remote = (DAT_RMR_TRIPLET *)remote, .flags = flags);
}

static DAT_RETURN post_shared_recv(POST_PARAMETERS)
{
	return POST(POST_SHARED_RECV);
}

static DAT_RETURN post_extension(DAT_HANDLE handle, DAT_EXTENDED_OP op, va_list args)
{
	struct post post = {.queue = handle, .count = 1};

	switch (op) {
	case DAT_IB_RDMA_WRITE_IMMED_OP:
	case DAT_IB_UD_SEND_OP:
		post.kind = op == DAT_IB_UD_SEND_OP ? POST_DATAGRAM : POST_IMMED;
		post.count = va_arg(args, DAT_COUNT);
		break;
	case DAT_IB_CMP_AND_SWAP_OP:
		post.kind = POST_SWAP;
		post.compare = va_arg(args, DAT_UINT64);
		post.operand = va_arg(args, DAT_UINT64);
		break;
	case DAT_IB_FETCH_AND_ADD_OP:
		post.kind = POST_ADD;
		post.operand = va_arg(args, DAT_UINT64);
		break;
	default:
		return real.handle_extendedop_func(handle, op, args);
	}
	post.local = va_arg(args, DAT_LMR_TRIPLET *);
	if (post.kind == POST_DATAGRAM)
		post.route = va_arg(args, DAT_IB_ADDR_HANDLE *);
	post.cookie = va_arg(args, DAT_DTO_COOKIE);
	if (post.kind != POST_DATAGRAM)
		post.remote = va_arg(args, DAT_RMR_TRIPLET *);
	if (post.kind == POST_IMMED)
		post.immediate = va_arg(args, DAT_UINT32);
	post.flags = va_arg(args, DAT_COMPLETION_FLAGS);
	return submit(post);
}

void hook_posts(DAT_PROVIDER *table)
{
	table->ep_post_send_func = post_send;
	table->ep_post_recv_func = post_recv;
	table->ep_post_rdma_write_func = post_write;
	table->ep_post_rdma_read_func = post_read;
	table->srq_post_recv_func = post_shared_recv;
	table->handle_extendedop_func = post_extension;
}
