/* The profiles mlx4, mlx5 and iwarp. */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <sys/resource.h>

#include "rig.h"

#define POST_DELAY 20e-6

static void limit_locked_memory(rlim_t bytes)
{
	struct rlimit limit;

	expect(getrlimit(RLIMIT_MEMLOCK, &limit) == 0);
	limit = (struct rlimit){bytes, bytes > limit.rlim_max ? bytes : limit.rlim_max};
	expect(setrlimit(RLIMIT_MEMLOCK, &limit) == 0);
}

static struct node adapter_open(void)
{
	limit_locked_memory(4 * MIB);
	return node_open(64);
}

static struct ibv_qp *try_qp(struct node *node, enum ibv_qp_type type, struct ibv_qp_cap *cap)
{
	struct ibv_qp_init_attr init = {
		.send_cq = node->cq, .recv_cq = node->cq, .cap = *cap, .qp_type = type, .sq_sig_all = 1};
	struct ibv_qp *qp = ibv_create_qp(node->pd, &init);

	*cap = init.cap;
	return qp;
}

static void move_to(struct ibv_qp *qp, enum ibv_qp_state state)
{
	expect(ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = state}, IBV_QP_STATE) == 0);
}

SCENARIO(queue_depths)
{
	struct node node = adapter_open();
	struct ibv_qp_cap cap = {100, 100, 4, 4, 64};
	struct ibv_srq_init_attr shared = {.attr = {.max_wr = 100, .max_sge = 1}};
	struct end end = {.node = node, .qp = try_qp(&node, IBV_QPT_RC, &cap)};
	struct ibv_srq *srq = ibv_create_srq(node.pd, &shared);
	struct ibv_qp_attr init = {.qp_state = IBV_QPS_INIT, .port_num = 1};
	uint32_t posted = 0;

	expect(!ibv_modify_qp(end.qp, &init,
			      IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS));
	end.remote = card_of(&node, end.qp);
	qp_connect(end.qp, &end.remote);
	while (try_post(&end, IBV_WR_RDMA_WRITE, 0, 8) == 0)
		posted++;
	expect(posted == cap.max_send_wr);
	printf("sends %u, receives %u, cq %d, srq %u, ", posted, cap.max_recv_wr, node.cq->cqe,
	       shared.attr.max_wr);
	printf("resize %d\n", ibv_modify_srq(srq, &shared.attr, IBV_SRQ_MAX_WR));
	expect(ibv_destroy_srq(srq) == 0 && ibv_destroy_qp(end.qp) == 0);
	node_close(&node);
}

/* A region pays for each page that it touches, also for one that another region has paid for. */
SCENARIO(regions_are_pinned)
{
	struct node node = adapter_open();
	size_t page = getpagesize();
	char *memory = aligned_alloc(page, 2 * page);
	struct ibv_mr *last = NULL;
	int count = 0;

	for (struct ibv_mr *mr; (mr = ibv_reg_mr(node.pd, memory, 1, 0)); last = mr)
		expect((size_t)++count <= 4 * MIB / page);
	expect(errno == ENOMEM && (size_t)count > 3 * MIB / page && ibv_dereg_mr(last) == 0);
	expect(!ibv_reg_mr(node.pd, memory + page - 1, 2, 0) && errno == ENOMEM);
	expect(ibv_reg_mr(node.pd, memory, page, 0));
	limit_locked_memory(0);
	expect(!ibv_reg_mr(node.pd, memory, 1, 0) && errno == EPERM);
	expect(ibv_close_device(node.context) == 0);
	free(memory);
	free(node.memory);
}

/* Prints how many QPs fit in 4 MiB, beside a CQ of 256 KiB and a small region. */
SCENARIO(queues_are_pinned)
{
	struct node node = adapter_open();
	struct ibv_qp *last = NULL;
	int count = 0;

	for (struct ibv_qp *qp; (qp = try_qp(&node, IBV_QPT_RC, &(struct ibv_qp_cap){2000, 4096, 4, 4, 64}));
	     last = qp)
		expect(++count < 100);
	expect(errno == ENOMEM && !ibv_create_cq(node.context, 40000, NULL, NULL, 0) && errno == ENOMEM);
	expect(ibv_resize_cq(node.cq, 40000) == ENOMEM && node.cq->cqe == 4095);
	expect(!ibv_create_srq(node.pd, &(struct ibv_srq_init_attr){.attr = {16000, 3, 0}}) &&
	       errno == ENOMEM);
	expect(ibv_destroy_qp(last) == 0 &&
	       try_qp(&node, IBV_QPT_RC, &(struct ibv_qp_cap){2000, 4096, 4, 4, 64}));
	printf("%d\n", count);
	expect(ibv_close_device(node.context) == 0);
	free(node.memory);
}

/* Even a flush comes later, both to a program that polls and to one that sleeps. */
SCENARIO(completions_come_later)
{
	struct end end = loop_back_as(adapter_open(), IBV_QPT_RC);
	struct ibv_wc wc;

	for (int round = 0; round < 300; round++) {
		if (round == 100)
			move_to(end.qp, IBV_QPS_ERR);
		double start = seconds();
		round < 200 ? post(&end, IBV_WR_RDMA_WRITE, 0, 8) : post_receive(&end, 0, 8);
		if (round % 10 == 0)
			wc = next_completion(&end.node);
		else
			while (!ibv_poll_cq(end.node.cq, 1, &wc))
				;
		expect(seconds() - start >= POST_DELAY);
		expect(wc.status == (round < 100 ? IBV_WC_SUCCESS : IBV_WC_WR_FLUSH_ERR));
	}
	end_close(&end);
}

static void take_one(struct peer parent, int unused __attribute__((unused)))
{
	struct end end = end_join(adapter_open(), IBV_QPT_RC, parent);

	post_receive(&end, 0, 8);
	meet(parent);
	expect(next_success(&end.node).byte_len == 8);
	end_close(&end);
}

SCENARIO(posted_before_closing)
{
	struct peer child = spawn(take_one, 0);
	struct end end = end_join(adapter_open(), IBV_QPT_RC, child);

	meet(child);
	post(&end, IBV_WR_SEND, 0, 8);
	end_close(&end);
	await_success(child);
}

SCENARIO(state_is_what_was_last_told)
{
	struct end end = loop_back_as(adapter_open(), IBV_QPT_RC);
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	post(&end, IBV_WR_RDMA_WRITE, 0, 65);
	expect(next_completion(&end.node).status == IBV_WC_LOC_PROT_ERR && end.qp->state == IBV_QPS_RTS);
	expect(ibv_query_qp(end.qp, &attr, IBV_QP_STATE, &init) == 0 && end.qp->state == IBV_QPS_ERR);
	end_close(&end);
}

SCENARIO(mlx4_takes_early_posts)
{
	struct node node = adapter_open();
	struct end end = {.node = node, .qp = qp_make(&node, IBV_QPT_RC)};

	end.remote = card_of(&node, end.qp);
	move_to(end.qp, IBV_QPS_RESET);
	post_receive(&end, 0, 8);
	expect(ibv_destroy_qp(end.qp) == 0);
	end.qp = qp_make(&node, IBV_QPT_RC);
	end.remote = card_of(&node, end.qp);
	post(&end, IBV_WR_RDMA_WRITE, 0, 8);
	post(&end, IBV_WR_RDMA_READ, 8, 8);
	qp_connect(end.qp, &end.remote);
	expect(next_success(&node).wr_id == 0 && next_success(&node).wr_id == 8 &&
	       ibv_destroy_qp(end.qp) == 0);
	node_close(&node);
}

SCENARIO(mlx5_refuses_early_posts)
{
	struct node node = adapter_open();
	struct end end = {.node = node, .qp = qp_make(&node, IBV_QPT_RC)};

	expect(try_post(&end, IBV_WR_SEND, 0, 8) == ENOMEM);
	move_to(end.qp, IBV_QPS_ERR);
	expect(try_post(&end, IBV_WR_SEND, 0, 8) == ENOMEM && ibv_destroy_qp(end.qp) == 0);
	node_close(&node);
}

/* Prints the status of a receive whose first segment is empty, and the error for too many segments. */
SCENARIO(odd_segments)
{
	struct end end = loop_back_as(adapter_open(), IBV_QPT_RC);
	uintptr_t memory = (uintptr_t)end.node.memory;
	struct ibv_sge sges[5] = {{memory, 0, end.node.mr->lkey}, {memory + 8, 8, end.node.mr->lkey}};
	struct ibv_recv_wr receive = {.sg_list = sges, .num_sge = 2}, *bad_receive;
	struct ibv_send_wr send = {.sg_list = sges, .num_sge = 5, .opcode = IBV_WR_SEND}, *bad_send;

	post(&end, IBV_WR_RDMA_WRITE, 0, 0);
	next_success(&end.node);
	expect(ibv_post_recv(end.qp, &receive, &bad_receive) == 0);
	receive.num_sge = 5;
	printf("too many %d/%d, ", ibv_post_send(end.qp, &send, &bad_send),
	       ibv_post_recv(end.qp, &receive, &bad_receive));
	post(&end, IBV_WR_SEND, 0, 8);
	printf("%s\n", ibv_wc_status_str(next_completion(&end.node).status));
	end_close(&end);
}

SCENARIO(iwarp_refuses)
{
	struct end end = loop_back_as(adapter_open(), IBV_QPT_RC);
	struct ibv_send_wr read = {.sg_list = (struct ibv_sge[2]){{0}},
				   .num_sge = 2,
				   .opcode = IBV_WR_RDMA_READ},
			   *bad;

	expect(end.node.context->device->transport_type == IBV_TRANSPORT_IWARP);
	expect(!try_qp(&end.node, IBV_QPT_UD, &(struct ibv_qp_cap){0}) && errno == EOPNOTSUPP);
	expect(!try_qp(&end.node, IBV_QPT_UC, &(struct ibv_qp_cap){0}) && errno == EOPNOTSUPP);
	expect(try_post(&end, IBV_WR_SEND_WITH_IMM, 0, 8) == EINVAL);
	expect(try_post(&end, IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 8) == EINVAL);
	expect(ibv_post_send(end.qp, &read, &bad) == EINVAL);
	/* The QP would retry for ever, and the receive is only a moment late. */
	post(&end, IBV_WR_SEND, 0, 8);
	post_receive(&end, 8, 8);
	expect(next_completion(&end.node).status && next_event(&end.node) == IBV_EVENT_QP_REQ_ERR);
	end_close(&end);
}

static struct rdma_cm_id *await_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;

	expect(rdma_get_cm_event(channel, &event) == 0 && event->event == type);
	struct rdma_cm_id *id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static struct end end_on(struct rdma_cm_id *id)
{
	struct node node = {.context = id->verbs, .pd = ibv_alloc_pd(id->verbs), .memory = calloc(1, 16)};

	expect(node.channel = ibv_create_comp_channel(node.context));
	expect(node.cq = ibv_create_cq(node.context, 4, NULL, node.channel, 0));
	expect(node.mr = ibv_reg_mr(node.pd, node.memory, 16, IBV_ACCESS_LOCAL_WRITE));
	struct ibv_qp_init_attr init = {
		.send_cq = node.cq, .recv_cq = node.cq, .cap = {1, 1, 1, 1, 0}, .qp_type = IBV_QPT_RC};
	expect(rdma_create_qp(id, node.pd, &init) == 0);
	struct end end = {.node = node, .qp = id->qp};
	post_receive(&end, 8, 8);
	return end;
}

/* Prints whether the server's message arrives before the client has sent one. */
SCENARIO(server_sends_first)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET, .sin_port = htons(7174), .sin_addr = {htonl(INADDR_LOOPBACK)}};
	struct rdma_event_channel *serving = rdma_create_event_channel(),
				  *calling = rdma_create_event_channel();
	struct rdma_cm_id *listener, *active, *passive;
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	struct ibv_wc wc;

	limit_locked_memory(4 * MIB);
	expect(!rdma_create_id(serving, &listener, NULL, RDMA_PS_TCP) &&
	       !rdma_create_id(calling, &active, NULL, RDMA_PS_TCP));
	expect(!rdma_bind_addr(listener, (struct sockaddr *)&address) && !rdma_listen(listener, 1));
	expect(!rdma_resolve_addr(active, NULL, (struct sockaddr *)&address, 1000));
	expect(!rdma_resolve_route(await_event(calling, RDMA_CM_EVENT_ADDR_RESOLVED), 1000));
	struct end client = end_on(await_event(calling, RDMA_CM_EVENT_ROUTE_RESOLVED));
	expect(rdma_connect(active, NULL) == 0);
	struct end server = end_on(passive = await_event(serving, RDMA_CM_EVENT_CONNECT_REQUEST));
	expect(rdma_accept(passive, NULL) == 0);
	await_event(calling, RDMA_CM_EVENT_ESTABLISHED);
	await_event(serving, RDMA_CM_EVENT_ESTABLISHED);

	post(&server, IBV_WR_SEND, 0, 8);
	expect(ibv_query_qp(client.qp, &attr, 0, &init) == 0); /* The device first does all that it can. */
	int early = ibv_poll_cq(client.node.cq, 1, &wc);
	post(&client, IBV_WR_SEND, 0, 8);
	next_success(&server.node);
	if (!early)
		next_success(&client.node);
	puts(early ? "arrives" : "waits");
	fflush(stdout);
	_exit(0);
}
