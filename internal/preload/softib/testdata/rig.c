/* The usual verbs sequences. */
#include <poll.h>

#include "rig.h"

uint8_t ack_timeout = 22;
int region_access = ALL_ACCESS;

struct node node_open(size_t bytes)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct node node = {.memory = calloc(1, bytes)};

	expect(devices && devices[0] && (node.context = ibv_open_device(devices[0])));
	ibv_free_device_list(devices);
	expect(node.pd = ibv_alloc_pd(node.context));
	expect(node.channel = ibv_create_comp_channel(node.context));
	expect(node.cq = ibv_create_cq(node.context, 4000, NULL, node.channel, 0));
	expect(node.mr = ibv_reg_mr(node.pd, node.memory, bytes, region_access));
	return node;
}

void node_close(struct node *node)
{
	expect(ibv_dereg_mr(node->mr) == 0 && ibv_destroy_cq(node->cq) == 0);
	expect(ibv_destroy_comp_channel(node->channel) == 0 && ibv_dealloc_pd(node->pd) == 0);
	free(node->memory);
	expect(ibv_close_device(node->context) == 0);
}

struct ibv_qp *qp_make(struct node *node, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = {
		.send_cq = node->cq,
		.recv_cq = node->cq,
		.cap = {DEPTH, DEPTH, 4, 4, 64},
		.qp_type = type,
		.sq_sig_all = 1,
	};
	struct ibv_qp *qp = ibv_create_qp(node->pd, &init);
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = QKEY, .qp_access_flags = ALL_ACCESS};
	int mask = IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX;

	expect(qp && ibv_modify_qp(qp, &attr,
				   mask | (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS)) == 0);
	return qp;
}

struct card card_of(struct node *node, struct ibv_qp *qp)
{
	struct card card = {.address = (uintptr_t)node->memory, .qpn = qp->qp_num, .rkey = node->mr->rkey};
	struct ibv_port_attr port;

	expect(ibv_query_port(node->context, 1, &port) == 0 &&
	       ibv_query_gid(node->context, 1, 0, &card.gid) == 0);
	card.lid = port.lid;
	return card;
}

struct ibv_ah_attr path_to(const struct card *card)
{
	return (struct ibv_ah_attr){
		.grh.dgid = card->gid, .dlid = card->lid, .is_global = !card->lid, .port_num = 1};
}

void qp_connect(struct ibv_qp *qp, const struct card *remote)
{
	bool datagram = qp->qp_type == IBV_QPT_UD, reliable = !datagram && qp->qp_type != IBV_QPT_UC;
	const int to_receive = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			       (reliable ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
	const int to_send = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.ah_attr = path_to(remote),
		.path_mtu = IBV_MTU_512,
		.dest_qp_num = remote->qpn,
		.rq_psn = 0xfffff0, /* soon wraps */
		.sq_psn = 0xfffff0,
		.max_dest_rd_atomic = 4,
		.max_rd_atomic = 4,
		.min_rnr_timer = 12,
		.timeout = ack_timeout,
		.retry_cnt = 3,
		.rnr_retry = 7,
	};

	expect(ibv_modify_qp(qp, &attr, IBV_QP_STATE | (datagram ? 0 : to_receive)) == 0);
	attr.qp_state = IBV_QPS_RTS;
	expect(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | (reliable ? to_send : 0)) == 0);
}

struct end end_join(struct node node, enum ibv_qp_type type, struct peer peer)
{
	struct end end = {.node = node, .qp = qp_make(&node, type)};
	struct card card = card_of(&node, end.qp);

	expect(write(peer.socket, &card, sizeof(card)) == sizeof(card));
	expect(read(peer.socket, &end.remote, sizeof(card)) == sizeof(card));
	qp_connect(end.qp, &end.remote);
	struct ibv_ah_attr path = path_to(&end.remote);
	expect(end.ah = ibv_create_ah(node.pd, &path));
	meet(peer);
	return end;
}

struct end end_open(enum ibv_qp_type type, size_t bytes, struct peer peer)
{
	return end_join(node_open(bytes), type, peer);
}

struct end loop_back_as(struct node node, enum ibv_qp_type type)
{
	struct end end = {.node = node, .qp = qp_make(&node, type)};

	end.remote = card_of(&node, end.qp);
	struct ibv_ah_attr path = path_to(&end.remote);
	qp_connect(end.qp, &end.remote);
	expect(end.ah = ibv_create_ah(node.pd, &path));
	return end;
}

void end_close(struct end *end)
{
	expect(ibv_destroy_qp(end->qp) == 0 && ibv_destroy_ah(end->ah) == 0);
	node_close(&end->node);
}

int try_post(struct end *end, enum ibv_wr_opcode opcode, size_t offset, uint32_t length)
{
	struct ibv_sge sge = {(uintptr_t)end->node.memory + offset, length, end->node.mr->lkey};
	struct ibv_send_wr wr = {.wr_id = offset, .sg_list = &sge, .num_sge = 1, .opcode = opcode}, *bad;

	if (end->qp->qp_type == IBV_QPT_UD) {
		wr.wr.ud.ah = end->ah;
		wr.wr.ud.remote_qpn = end->remote.qpn;
		wr.wr.ud.remote_qkey = QKEY;
	} else if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.remote_addr = end->remote.address + offset;
		wr.wr.atomic.rkey = end->remote.rkey;
		wr.wr.atomic.compare_add = 1;
	} else {
		wr.wr.rdma.remote_addr = end->remote.address + offset;
		wr.wr.rdma.rkey = end->remote.rkey;
	}
	return ibv_post_send(end->qp, &wr, &bad);
}

void post(struct end *end, enum ibv_wr_opcode opcode, size_t offset, uint32_t length)
{
	expect(try_post(end, opcode, offset, length) == 0);
}

void post_receive(struct end *end, size_t offset, uint32_t length)
{
	struct ibv_sge sge = {(uintptr_t)end->node.memory + offset, length, end->node.mr->lkey};
	struct ibv_recv_wr wr = {.wr_id = offset, .sg_list = &sge, .num_sge = 1}, *bad;

	expect(ibv_post_recv(end->qp, &wr, &bad) == 0);
}

static void await_readable(int fd)
{
	expect(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 120000) == 1);
}

/* It sleeps until the event, so a lost wake-up fails the scenario. */
struct ibv_wc next_completion(struct node *node)
{
	struct ibv_wc wc;
	struct ibv_cq *cq;
	void *unused;

	while (!ibv_poll_cq(node->cq, 1, &wc)) {
		expect(ibv_req_notify_cq(node->cq, 0) == 0);
		if (ibv_poll_cq(node->cq, 1, &wc))
			break;
		await_readable(node->channel->fd);
		expect(ibv_get_cq_event(node->channel, &cq, &unused) == 0);
		ibv_ack_cq_events(cq, 1);
	}
	return wc;
}

struct ibv_wc next_success(struct node *node)
{
	struct ibv_wc wc = next_completion(node);

	expect(wc.status == IBV_WC_SUCCESS);
	return wc;
}

enum ibv_event_type next_event(struct node *node)
{
	struct ibv_async_event event;

	await_readable(node->context->async_fd);
	expect(ibv_get_async_event(node->context, &event) == 0);
	ibv_ack_async_event(&event);
	return event.event_type;
}
