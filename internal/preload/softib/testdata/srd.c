/* The efa profile and SRD. */
#include <infiniband/efadv.h>
#include <poll.h>

#include "rig.h"

#define SLOT 64
#define UNSET (-1)

static struct node efa_open(void)
{
	region_access = IBV_ACCESS_LOCAL_WRITE;
	return node_open(MIB);
}

static struct ibv_qp *srd_create(struct node *node, uint64_t operations)
{
	struct ibv_qp_init_attr_ex init = {
		.send_cq = node->cq,
		.recv_cq = node->cq,
		.cap = {DEPTH, DEPTH, 1, 1, 32},
		.qp_type = IBV_QPT_DRIVER,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = node->pd,
		.send_ops_flags = operations,
	};
	struct efadv_qp_init_attr efa = {.driver_qp_type = EFADV_QP_DRIVER_TYPE_SRD};

	return efadv_create_qp_ex(node->context, &init, &efa, sizeof(efa));
}

static struct end srd_open(int rnr_retry)
{
	struct end end = {.node = efa_open()};
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = QKEY, .rnr_retry = rnr_retry};

	expect(end.qp = srd_create(&end.node, IBV_QP_EX_WITH_SEND_WITH_IMM));
	expect(!ibv_modify_qp(end.qp, &attr, IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_QKEY));
	attr.qp_state = IBV_QPS_RTR;
	expect(!ibv_modify_qp(end.qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_RTS;
	expect(!ibv_modify_qp(end.qp, &attr,
			      IBV_QP_STATE | IBV_QP_SQ_PSN | (rnr_retry == UNSET ? 0 : IBV_QP_RNR_RETRY)));
	return end;
}

static void aim(struct end *end, struct card remote)
{
	struct ibv_ah_attr path = path_to(&remote);

	end->remote = remote;
	expect(end->ah = ibv_create_ah(end->node.pd, &path));
}

static struct end srd_loop_back(int rnr_retry)
{
	struct end end = srd_open(rnr_retry);

	aim(&end, card_of(&end.node, end.qp));
	return end;
}

static struct end srd_join(struct peer peer)
{
	struct end end = srd_open(UNSET);
	struct card card = card_of(&end.node, end.qp);

	expect(write(peer.socket, &card, sizeof(card)) == sizeof(card));
	expect(read(peer.socket, &card, sizeof(card)) == sizeof(card));
	aim(&end, card);
	return end;
}

/* Posts one batch. Each message has its number as its slot, its wr_id and its immediate data. */
static int try_send(struct end *end, int first, int last, uint32_t length, unsigned int flags)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(end->qp);

	ibv_wr_start(qp);
	for (int number = first; number <= last; number++) {
		unsigned char *data = end->node.memory + number * SLOT;

		fill(data, length, number);
		qp->wr_id = number;
		qp->wr_flags = flags;
		ibv_wr_send_imm(qp, number);
		ibv_wr_set_ud_addr(qp, end->ah, end->remote.qpn, QKEY);
		ibv_wr_set_sge(qp, end->node.mr->lkey, (uintptr_t)data, length);
	}
	return ibv_wr_complete(qp);
}

static void send_numbers(struct end *end, int first, int last)
{
	expect(try_send(end, first, last, SLOT, IBV_SEND_SIGNALED) == 0);
}

static enum ibv_wc_status status_of_send(struct end *end, uint32_t length)
{
	expect(try_send(end, 1, 1, length, IBV_SEND_SIGNALED) == 0);
	return next_completion(&end->node).status;
}

static void list_arrivals(struct peer parent, int count)
{
	struct end end = srd_join(parent);
	struct efadv_ah_attr ah;

	expect(efadv_query_ah(end.ah, &ah, sizeof(ah)) == 0);
	for (int i = 0; i < count + 1; i++)
		post_receive(&end, i * SLOT, SLOT);
	meet(parent);
	for (int i = 0; i < count; i++) {
		struct ibv_wc wc = next_success(&end.node);

		expect(wc.byte_len == SLOT && wc.wc_flags == IBV_WC_WITH_IMM);
		expect(wc.src_qp == end.remote.qpn && wc.slid == ah.ahn);
		expect(is_filled(end.node.memory + wc.wr_id, SLOT, wc.imm_data));
		printf("%u ", wc.imm_data);
	}
	printf("\n");
	meet(parent);
	expect(ibv_poll_cq(end.node.cq, 1, &(struct ibv_wc){0}) == 0);
	end_close(&end);
}

/* Prints the order of arrival, and then that of the sender's completions. */
static void send_in_batches(int count, int batch)
{
	struct peer child = spawn(list_arrivals, count);
	struct end end = srd_join(child);

	meet(child);
	for (int first = 1; first <= count; first += batch)
		send_numbers(&end, first, first + batch - 1);
	for (int i = 0; i < count; i++)
		printf("%d ", (int)next_success(&end.node).wr_id);
	meet(child);
	await_success(child);
	end_close(&end);
}

SCENARIO(srd_batch)
{
	send_in_batches(argument, argument);
}

SCENARIO(srd_singly)
{
	send_in_batches(argument, 1);
}

/* No message may stay held back, though the sender makes no further verbs call. */
SCENARIO(srd_unattended)
{
	struct end sender = srd_open(UNSET), receiver = srd_loop_back(UNSET);
	struct pollfd channel = {.fd = receiver.node.channel->fd, .events = POLLIN};
	struct ibv_cq *cq;
	void *unused;

	aim(&sender, receiver.remote);
	for (int number = 1; number <= argument; number++) {
		post_receive(&receiver, 0, SLOT);
		expect(ibv_req_notify_cq(receiver.node.cq, 0) == 0);
		send_numbers(&sender, number, number);
		expect(poll(&channel, 1, 120000) == 1 &&
		       ibv_get_cq_event(receiver.node.channel, &cq, &unused) == 0);
		ibv_ack_cq_events(cq, 1);
		expect(next_success(&receiver.node).imm_data == (uint32_t)number);
	}
	end_close(&sender);
	end_close(&receiver);
}

SCENARIO(srd_waits_for_a_receive)
{
	struct end end = srd_loop_back(UNSET);
	struct ibv_wc wc;

	send_numbers(&end, 1, 1);
	for (double start = seconds(); seconds() - start < 0.02;) /* many more retries than 7 */
		expect(ibv_poll_cq(end.node.cq, 1, &wc) == 0);
	post_receive(&end, MIB / 2, SLOT);
	expect(next_success(&end.node).opcode == IBV_WC_RECV &&
	       next_success(&end.node).opcode == IBV_WC_SEND);
	end_close(&end);
}

SCENARIO(srd_remote_errors)
{
	struct end end = srd_loop_back(argument);

	expect(status_of_send(&end, 1) == IBV_WC_RNR_RETRY_EXC_ERR);
	end.remote.qpn ^= 1;
	expect(status_of_send(&end, 1) == IBV_WC_REM_INV_RD_REQ_ERR);
	end.remote.qpn ^= 1;
	post_receive(&end, MIB / 2, SLOT);
	expect(status_of_send(&end, 1) == IBV_WC_SUCCESS && next_success(&end.node).opcode == IBV_WC_SEND);

	struct end small = srd_loop_back(argument);
	post_receive(&small, MIB / 2, SLOT - 1);
	end.remote.qpn = small.qp->qp_num;
	expect(status_of_send(&end, SLOT) == IBV_WC_REM_INV_REQ_ERR);
	expect(next_completion(&small.node).status == IBV_WC_LOC_LEN_ERR);
	end_close(&small);

	expect(status_of_send(&end, 4097) == IBV_WC_LOC_LEN_ERR &&
	       status_of_send(&end, 1) == IBV_WC_WR_FLUSH_ERR);
	end_close(&end);
}

static void wait_for_ever(struct peer parent, int unused __attribute__((unused)))
{
	srd_join(parent);
	pause();
}

/* With an argument the QP is moved to the error state. Otherwise the peer dies. */
SCENARIO(srd_unanswered)
{
	struct peer child = spawn(wait_for_ever, 0);
	struct end end = srd_join(child);
	uint32_t seen = 0;

	freeze(child);
	send_numbers(&end, 0, 31);
	if (argument)
		expect(ibv_modify_qp(end.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE) ==
		       0);
	murder(child);
	for (int i = 0; i < 32; i++) {
		struct ibv_wc wc = next_completion(&end.node);

		expect(wc.status == (argument ? IBV_WC_WR_FLUSH_ERR : IBV_WC_REM_INV_RD_REQ_ERR));
		seen |= 1u << wc.wr_id;
	}
	expect(seen == UINT32_MAX && try_send(&end, 1, 1, 1, IBV_SEND_SIGNALED) == (argument ? EINVAL : 0));
	end_close(&end);
}

SCENARIO(srd_times_out)
{
	struct peer child = spawn(wait_for_ever, 0);
	struct end end = srd_join(child);

	expect(status_of_send(&end, 1) == IBV_WC_RESP_TIMEOUT_ERR);
	murder(child);
	end_close(&end);
}

SCENARIO(efa_refuses)
{
	struct end end = srd_loop_back(UNSET);
	struct ibv_qp_init_attr init = {.send_cq = end.node.cq, .recv_cq = end.node.cq};
	const enum ibv_qp_type lacking[] = {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_XRC_SEND, IBV_QPT_DRIVER};
	struct efadv_device_attr device;

	for (int i = 0; i < 4; i++) {
		init.qp_type = lacking[i];
		expect(!ibv_create_qp(end.node.pd, &init) && errno == EOPNOTSUPP);
	}
	expect(!efadv_create_driver_qp(end.node.pd, &init, EFADV_QP_DRIVER_TYPE_SRD + 1) &&
	       errno == EOPNOTSUPP);
	expect(ibv_destroy_qp(efadv_create_driver_qp(end.node.pd, &init, EFADV_QP_DRIVER_TYPE_SRD)) == 0);
	init.qp_type = IBV_QPT_UD;
	expect(!efadv_create_driver_qp(end.node.pd, &init, EFADV_QP_DRIVER_TYPE_SRD) && errno == EINVAL);
	expect(ibv_destroy_qp(ibv_create_qp(end.node.pd, &init)) == 0);
	expect(!srd_create(&end.node, IBV_QP_EX_WITH_RDMA_READ) && errno == EOPNOTSUPP);
	expect(!ibv_create_srq(end.node.pd, &(struct ibv_srq_init_attr){.attr.max_wr = 1}) &&
	       errno == EOPNOTSUPP);
	expect(!ibv_reg_mr(end.node.pd, end.node.memory, 8, ALL_ACCESS) && errno == EOPNOTSUPP);
	expect(ibv_req_notify_cq(end.node.cq, 1) == EOPNOTSUPP &&
	       ibv_resize_cq(end.node.cq, 8) == EOPNOTSUPP);
	expect(try_send(&end, 1, 1, 1, 0) == EINVAL);
	expect(try_send(&end, 1, 1, 1, IBV_SEND_SIGNALED | IBV_SEND_SOLICITED) == EINVAL);
	expect(try_send(&end, 0, DEPTH, 1, IBV_SEND_SIGNALED) == ENOMEM);
	expect(efadv_query_device(end.node.context, &device, 8) == EINVAL);
	expect(efadv_query_device(end.node.context, &device, sizeof(device)) == 0);
	expect(device.inline_buf_size == 32 && device.device_caps == EFADV_DEVICE_ATTR_CAPS_RNR_RETRY);
	end_close(&end);
}

SCENARIO(not_efa)
{
	struct end end = loop_back_as(node_open(8), IBV_QPT_UD);
	struct efadv_device_attr device;
	struct efadv_ah_attr ah;

	expect(efadv_query_device(end.node.context, &device, sizeof(device)) == EOPNOTSUPP);
	expect(efadv_query_ah(end.ah, &ah, sizeof(ah)) == EOPNOTSUPP);
	expect(!srd_create(&end.node, IBV_QP_EX_WITH_SEND) && errno == EOPNOTSUPP);
	end_close(&end);
}
