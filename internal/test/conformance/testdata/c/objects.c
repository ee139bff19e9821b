/* Making and destroying objects: bad arguments, limits, and objects that are in use. */
#include "rig.h"

#include <fcntl.h>
#include <sys/mman.h>

static struct ibv_device_attr limits_of(struct end *end)
{
	struct ibv_device_attr limits;

	MUST(!ibv_query_device(end->context, &limits));
	return limits;
}

SCENARIO(query)
{
	struct ibv_context *context = open_first_device();
	struct ibv_port_attr port;
	union ibv_gid gid;
	__be16 pkey;

	note_error("port 0", ibv_query_port(context, 0, &port));
	note_error("port 2", ibv_query_port(context, 2, &port));
	MUST(!ibv_query_port(context, PORT, &port));
	note("GID past the table", "%d", ibv_query_gid(context, PORT, port.gid_tbl_len, &gid));
	note("P_Key past the table", "%d", ibv_query_pkey(context, PORT, port.pkey_tbl_len, &pkey));
	MUST(!ibv_query_pkey(context, PORT, 0, &pkey));
	note("default P_Key", "%x", pkey);
}

SCENARIO(in_use)
{
	struct end *end = new_end(IBV_QPT_UD);
	struct ibv_ah *ah = ibv_create_ah(end->pd, &end->attr.ah_attr);

	MUST(ah);
	note_error("CQ with a QP", ibv_destroy_cq(end->cq));
	note_error("channel with a CQ", ibv_destroy_comp_channel(end->channel));
	note_error("PD with a QP", ibv_dealloc_pd(end->pd));
	note_error("QP", ibv_destroy_qp(end->qp));
	note_error("PD with a region", ibv_dealloc_pd(end->pd));
	note_error("region", ibv_dereg_mr(end->mr));
	note_error("PD with an AH", ibv_dealloc_pd(end->pd));
	note_error("AH", ibv_destroy_ah(ah));
	note_error("PD", ibv_dealloc_pd(end->pd));
	note_error("CQ", ibv_destroy_cq(end->cq));
	note_error("channel", ibv_destroy_comp_channel(end->channel));
	note_call("device", ibv_close_device(end->context));
}

SCENARIO(register_memory)
{
	struct end *end = end_on(open_first_device());
	void *constant = mmap(NULL, BUFFER_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(constant != MAP_FAILED);
	note_made("remote write alone", ibv_reg_mr(end->pd, end->buffer, 8, IBV_ACCESS_REMOTE_WRITE));
	note_made("remote atomic alone", ibv_reg_mr(end->pd, end->buffer, 8, IBV_ACCESS_REMOTE_ATOMIC));
	note_made("remote read alone", ibv_reg_mr(end->pd, end->buffer, 8, IBV_ACCESS_REMOTE_READ));
	note_made("unknown right", ibv_reg_mr(end->pd, end->buffer, 8, 1 << 15));
	note_made("no bytes", ibv_reg_mr(end->pd, end->buffer, 0, FULL_ACCESS));
	note_made("odd address", ibv_reg_mr(end->pd, end->buffer + 1, 3, FULL_ACCESS));
	note_made("wraps around", ibv_reg_mr(end->pd, end->buffer, SIZE_MAX, FULL_ACCESS));
	note_made("null address", ibv_reg_mr(end->pd, NULL, 8, FULL_ACCESS));
	note_made("read-only page for reading", ibv_reg_mr(end->pd, constant, 8, 0));
	note_made("read-only page for writing", ibv_reg_mr(end->pd, constant, 8, FULL_ACCESS));
	MUST(!munmap(constant, BUFFER_SIZE));
	note_made("unmapped page", ibv_reg_mr(end->pd, constant, 8, 0));
}

SCENARIO(create_cq)
{
	struct end *end = end_on(open_first_device());
	struct ibv_context *context = end->context;

	note_made("no entries", ibv_create_cq(context, 0, NULL, NULL, 0));
	note_made("negative size", ibv_create_cq(context, -1, NULL, NULL, 0));
	note_made("too large", ibv_create_cq(context, limits_of(end).max_cqe + 1, NULL, NULL, 0));
	note_made("bad vector", ibv_create_cq(context, 1, NULL, NULL, context->num_comp_vectors));
}

static void try_qp(const char *name, struct end *end, struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr wishes = qp_wishes(end, IBV_QPT_RC);

	wishes.cap = cap;
	note_made(name, ibv_create_qp(end->pd, &wishes));
}

SCENARIO(create_qp)
{
	struct end *end = end_on(open_first_device());
	uint32_t depth = limits_of(end).max_qp_wr + 1, sge = limits_of(end).max_sge + 1;
	struct ibv_qp_init_attr wishes = qp_wishes(end, 77);

	try_qp("no receives", end, (struct ibv_qp_cap){1, 0, 1, 0, MAX_INLINE});
	try_qp("no sends", end, (struct ibv_qp_cap){0, 1, 0, 1, 0});
	try_qp("too many sends", end, (struct ibv_qp_cap){depth, 1, 1, 1, 0});
	try_qp("too many receives", end, (struct ibv_qp_cap){1, depth, 1, 1, 0});
	try_qp("too many send segments", end, (struct ibv_qp_cap){1, 1, sge, 1, 0});
	try_qp("too many receive segments", end, (struct ibv_qp_cap){1, 1, 1, sge, 0});
	try_qp("too much inline", end, (struct ibv_qp_cap){1, 1, 1, 1, 1 << 20});
	note_made("unknown type", ibv_create_qp(end->pd, &wishes));
}

SCENARIO(create_ah)
{
	struct end *end = end_on(open_first_device());
	struct ibv_ah_attr address = end->attr.ah_attr;

	address.port_num = 2;
	note_made("bad port", ibv_create_ah(end->pd, &address));
	address = end->attr.ah_attr;
	address.grh.sgid_index = 200;
	note_made("bad source GID", ibv_create_ah(end->pd, &address));
	address = end->attr.ah_attr;
	address.is_global = 0;
	note_made("no GRH", ibv_create_ah(end->pd, &address));
}

SCENARIO(empty_queues)
{
	struct end *end = end_on(open_first_device());
	struct ibv_async_event event;
	struct ibv_cq *cq;
	void *context;

	MUST(!fcntl(end->channel->fd, F_SETFL, O_NONBLOCK) &&
	     !fcntl(end->context->async_fd, F_SETFL, O_NONBLOCK));
	note_call("completion event", ibv_get_cq_event(end->channel, &cq, &context));
	note_call("asynchronous event", ibv_get_async_event(end->context, &event));
}
