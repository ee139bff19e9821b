#include "rig.h"

#include <arpa/inet.h>
#include <time.h>

enum {
	CQ_SIZE = 256,
	ACK_TIMEOUT = 17, /* half a second, ample under emulation */
};

struct ibv_context *open_first_device(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	MUST(list && list[0]);

	struct ibv_context *context = ibv_open_device(list[0]);
	MUST(context);
	ibv_free_device_list(list);
	return context;
}

/* Every QP is on this port. Soft-RoCE keeps the GID of its IPv4 address at index 1. */
static struct ibv_ah_attr own_address(struct ibv_context *context)
{
	struct ibv_port_attr port;
	struct ibv_ah_attr address = {.port_num = PORT, .is_global = 1, .grh.hop_limit = 1};

	MUST(!ibv_query_port(context, PORT, &port));
	address.dlid = port.lid;
	address.grh.sgid_index = strncmp(context->device->name, "rxe", 3) == 0;
	MUST(!ibv_query_gid(context, PORT, address.grh.sgid_index, &address.grh.dgid));
	return address;
}

struct end *end_on(struct ibv_context *context)
{
	struct end *end = calloc(1, sizeof(*end));

	MUST(end && (end->buffer = aligned_alloc(BUFFER_SIZE, BUFFER_SIZE)));
	memset(end->buffer, 0, BUFFER_SIZE);
	end->context = context;
	MUST(end->pd = ibv_alloc_pd(context));
	MUST(end->channel = ibv_create_comp_channel(context));
	MUST(end->cq = ibv_create_cq(context, CQ_SIZE, end, end->channel, 0));
	MUST(end->mr = ibv_reg_mr(end->pd, end->buffer, BUFFER_SIZE, FULL_ACCESS));
	end->attr = (struct ibv_qp_attr){
		.port_num = PORT,
		.qkey = QKEY,
		.qp_access_flags = REMOTE_ACCESS,
		.ah_attr = own_address(context),
		.path_mtu = IBV_MTU_1024,
		.max_dest_rd_atomic = 4,
		.max_rd_atomic = 4,
		.min_rnr_timer = 12,
		.timeout = ACK_TIMEOUT,
		.retry_cnt = 7,
		.rnr_retry = FOREVER,
	};
	return end;
}

struct ibv_qp_init_attr qp_wishes(struct end *end, enum ibv_qp_type type)
{
	return (struct ibv_qp_init_attr){
		.qp_type = type,
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.srq = end->srq,
		.cap = {DEPTH, DEPTH, MAX_SGE, MAX_SGE, MAX_INLINE},
	};
}

void add_qp(struct end *end, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr wishes = qp_wishes(end, type);

	MUST(end->qp = ibv_create_qp(end->pd, &wishes));
	end->cap = wishes.cap;
	end->attr.dest_qp_num = end->qp->qp_num;
}

struct end *new_end(enum ibv_qp_type type)
{
	struct end *end = end_on(open_first_device());

	add_qp(end, type);
	return end;
}

int move(struct end *end, enum ibv_qp_state state, int mask)
{
	struct ibv_qp_attr attr = end->attr;

	attr.qp_state = state;
	return ibv_modify_qp(end->qp, &attr, mask);
}

void make_ready(struct end *end)
{
	bool datagram = end->qp->qp_type == IBV_QPT_UD;

	MUST(!move(end, IBV_QPS_INIT,
		   datagram ? (RC_INIT_MASK & ~IBV_QP_ACCESS_FLAGS) | IBV_QP_QKEY : RC_INIT_MASK));
	MUST(!move(end, IBV_QPS_RTR, datagram ? IBV_QP_STATE : RC_RTR_MASK));
	MUST(!move(end, IBV_QPS_RTS, datagram ? IBV_QP_STATE | IBV_QP_SQ_PSN : RC_RTS_MASK));
}

void join(struct end *a, struct end *b)
{
	a->attr.dest_qp_num = b->qp->qp_num;
	b->attr.dest_qp_num = a->qp->qp_num;
	make_ready(a);
	make_ready(b);
}

void new_pair(struct end **a, struct end **b)
{
	*a = new_end(IBV_QPT_RC);
	*b = new_end(IBV_QPT_RC);
	join(*a, *b);
}

/* A signalled request between the starts of the two buffers. Ids count from 1. */
struct request *request(struct end *from, struct end *to, enum ibv_wr_opcode opcode, uint32_t length)
{
	static uint64_t last_id;
	struct request *made = calloc(1, sizeof(*made));

	MUST(made);
	for (size_t i = 0; i < COUNT(made->sge); i++)
		made->sge[i] = (struct ibv_sge){(uintptr_t)from->buffer, length, from->mr->lkey};
	made->wr = (struct ibv_send_wr){
		.wr_id = ++last_id,
		.sg_list = made->sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = htonl(0xfeedbeef),
	};
	if (from->qp->qp_type == IBV_QPT_UD) {
		MUST(made->wr.wr.ud.ah = ibv_create_ah(from->pd, &from->attr.ah_attr));
		made->wr.wr.ud.remote_qpn = to->qp->qp_num;
		made->wr.wr.ud.remote_qkey = QKEY;
	} else if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		made->wr.wr.atomic.remote_addr = (uintptr_t)to->buffer;
		made->wr.wr.atomic.rkey = to->mr->rkey;
	} else {
		made->wr.wr.rdma.remote_addr = (uintptr_t)to->buffer;
		made->wr.wr.rdma.rkey = to->mr->rkey;
	}
	return made;
}

int post(struct end *from, struct request *request)
{
	struct ibv_send_wr *bad;

	return ibv_post_send(from->qp, &request->wr, &bad);
}

int post_receive(struct end *end, uint64_t id, uint32_t length)
{
	struct ibv_sge sge = {(uintptr_t)end->buffer, length, end->mr->lkey};
	struct ibv_recv_wr *bad, wr = {.wr_id = id, .sg_list = &sge, .num_sge = 1};

	return end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad) : ibv_post_recv(end->qp, &wr, &bad);
}

bool await_completion(struct ibv_cq *cq, struct ibv_wc *wc, int milliseconds)
{
	const struct timespec millisecond = {.tv_nsec = 1000000};
	int count;

	while ((count = ibv_poll_cq(cq, 1, wc)) == 0 && milliseconds-- > 0)
		nanosleep(&millisecond, NULL);
	return count == 1;
}

void must_complete(struct end *end)
{
	struct ibv_wc wc;

	MUST(await_completion(end->cq, &wc, PATIENCE_MS) && wc.status == IBV_WC_SUCCESS);
}

/* Notes only the fields that the verbs define for the completion's status and opcode. */
static void note_next(const char *name, struct end *end, int milliseconds)
{
	static const char *const sends[] = {"send", "write", "read", "compare-and-swap", "fetch-and-add"};
	struct ibv_wc wc;

	if (!await_completion(end->cq, &wc, milliseconds))
		note(name, "nothing");
	else if (wc.status != IBV_WC_SUCCESS)
		note(name, "#%lu %s", wc.wr_id, ibv_wc_status_str(wc.status));
	else if (wc.opcode & IBV_WC_RECV)
		note(name, "#%lu %s, %u bytes, immediate %x", wc.wr_id,
		     wc.opcode == IBV_WC_RECV ? "received" : "written to", wc.byte_len,
		     wc.wc_flags & IBV_WC_WITH_IMM ? ntohl(wc.imm_data) : 0);
	else if (wc.opcode >= IBV_WC_RDMA_READ && wc.opcode < COUNT(sends))
		note(name, "#%lu %s, %u bytes", wc.wr_id, sends[wc.opcode], wc.byte_len);
	else
		note(name, "#%lu %s", wc.wr_id, wc.opcode < COUNT(sends) ? sends[wc.opcode] : "unknown");
}

void note_completion(const char *name, struct end *end)
{
	note_next(name, end, PATIENCE_MS);
}

void note_silence(const char *name, struct end *end)
{
	note_next(name, end, SILENCE_MS);
}

/* Posts the send, or else receives, until the queue is full. A device may round its depth up. */
void note_filling(const char *name, struct end *end, uint32_t promised, struct request *send)
{
	uint32_t posted = 0;
	int error = 0;

	while (posted < 4 * promised && !(error = send ? post(end, send) : post_receive(end, posted, 8)))
		posted++;
	note(name, "%s, %s its depth", error_name(error), posted < promised ? "short of" : "at or past");
}

enum ibv_qp_state state_of(struct end *end)
{
	struct ibv_qp_attr attr;
	struct ibv_qp_init_attr init;

	MUST(!ibv_query_qp(end->qp, &attr, IBV_QP_STATE, &init));
	return attr.qp_state;
}

void note_state(const char *name, struct end *end)
{
	note(name, "%s", state_name(state_of(end)));
}

void note_async_event(const char *name, struct end *end, int milliseconds)
{
	struct ibv_async_event event;

	if (!readable(end->context->async_fd, milliseconds)) {
		note(name, "nothing");
		return;
	}
	MUST(!ibv_get_async_event(end->context, &event));
	note(name, "%s", ibv_event_type_str(event.event_type));
	ibv_ack_async_event(&event);
}
