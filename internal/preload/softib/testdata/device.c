/* What one process can show. */
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "rig.h"

static struct end loop_back(struct node node)
{
	return loop_back_as(node, IBV_QPT_RC);
}

SCENARIO(describe)
{
	struct end end = loop_back(node_open(8));
	struct ibv_device_attr device;
	struct ibv_port_attr port;
	char gid[INET6_ADDRSTRLEN];
	int pds = 1;

	expect(ibv_query_device(end.node.context, &device) == 0 &&
	       ibv_query_port(end.node.context, 1, &port) == 0);
	while (ibv_alloc_pd(end.node.context))
		pds++;
	expect(errno == ENOMEM && pds == device.max_pd);
	printf("%s, lid %d, gid %s, mtu %d, %d pds, ", ibv_port_state_str(port.state), port.lid,
	       inet_ntop(AF_INET6, &end.remote.gid, gid, sizeof(gid)), 128 << port.active_mtu, pds);
	printf("atomics %d/%d, ", device.atomic_cap, try_post(&end, IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 8));
	printf("plain ah %d\n",
	       !!ibv_create_ah(end.node.pd, &(struct ibv_ah_attr){.dlid = 1, .port_num = 1}));
	expect(ibv_close_device(end.node.context) == 0);
	free(end.node.memory);
}

SCENARIO(dead_handles)
{
	struct end end = loop_back(node_open(8));
	struct ibv_ah_attr path = path_to(&end.remote);
	struct ibv_ah *dead = ibv_create_ah(end.node.pd, &path);
	struct ibv_wc wc;

	expect(ibv_destroy_ah(dead) == 0);
	for (int i = 0; i < 1000; i++) {
		struct ibv_ah *ah = ibv_create_ah(end.node.pd, &path);

		expect(ah && ah != dead && ibv_destroy_ah(dead) == EINVAL && ibv_destroy_ah(ah) == 0);
	}
	end_close(&end);
	errno = 0;
	expect(ibv_destroy_qp(end.qp) == EINVAL && errno == EINVAL && ibv_dereg_mr(end.node.mr) == EINVAL);
	expect(ibv_destroy_cq(end.node.cq) == EINVAL && ibv_poll_cq(end.node.cq, 1, &wc) < 0);
	expect(ibv_destroy_comp_channel(end.node.channel) == EINVAL && ibv_dealloc_pd(end.node.pd) == EINVAL);
	expect(ibv_close_device(end.node.context) == -1 && !ibv_alloc_pd(end.node.context));
}

SCENARIO(missing_verbs)
{
	struct end end = loop_back(node_open(8));
	struct ibv_qp_init_attr raw = {
		.send_cq = end.node.cq, .recv_cq = end.node.cq, .qp_type = IBV_QPT_RAW_PACKET};

	expect(!ibv_create_qp(end.node.pd, &raw) && errno == EOPNOTSUPP);
	expect(ibv_attach_mcast(end.qp, &end.remote.gid, 0xc001) == EOPNOTSUPP);
	expect(!ibv_alloc_mw(end.node.pd, IBV_MW_TYPE_1) && errno == EOPNOTSUPP);
	expect(!ibv_create_cq_ex(end.node.context, &(struct ibv_cq_init_attr_ex){.cqe = 1}) &&
	       errno == EOPNOTSUPP);
	expect(ibv_rereg_mr(end.node.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0) ==
	       IBV_REREG_MR_ERR_INPUT);
	end_close(&end);
}

static int entries_of(const char *path)
{
	DIR *folder = opendir(path);
	int count = 0;

	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

SCENARIO(close_leaves_nothing)
{
	int descriptors = entries_of("/proc/self/fd"), threads = 0;
	uint32_t lid = 0;

	for (int round = 0; round < 20; round++) {
		struct end end = loop_back(node_open(8));

		post(&end, IBV_WR_RDMA_WRITE, 0, 0);
		next_success(&end.node);
		expect(!lid || lid == end.remote.lid);
		lid = end.remote.lid;
		threads = threads ? threads : entries_of("/proc/self/task") - 1;
		end_close(&end);
		expect(entries_of("/proc/self/fd") == descriptors);
		for (double start = seconds(); entries_of("/proc/self/task") != threads;)
			be_patient(start);
	}
}

static void *come_and_go(void *polls)
{
	for (int round = 0; round < 20; round++) {
		struct end end = loop_back(node_open(MIB));
		struct ibv_wc wc;

		fill(end.node.memory, MIB / 8, round);
		post_receive(&end, MIB / 2, MIB / 8);
		post(&end, IBV_WR_SEND, 0, MIB / 8);
		for (int left = 2; left;)
			left -= polls ? ibv_poll_cq(end.node.cq, 1, &wc)
				      : (wc = next_completion(&end.node), 1);
		expect(wc.status == IBV_WC_SUCCESS && is_filled(end.node.memory + MIB / 2, MIB / 8, round));
		end_close(&end);
	}
	return NULL;
}

/* Threads that poll and threads that sleep open and close the device around each other. */
SCENARIO(threads)
{
	pthread_t ids[4];

	for (int i = 0; i < 4; i++)
		expect(pthread_create(&ids[i], NULL, come_and_go, i % 2 ? ids : NULL) == 0);
	for (int i = 0; i < 4; i++)
		pthread_join(ids[i], NULL);
}

static long context_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw;
}

/* After traffic and polling, there must come a third of a second in which only this thread's sleep ends. */
SCENARIO(idle)
{
	struct end end = loop_back(node_open(MIB));
	struct ibv_wc wc;
	long before;
	double start = seconds();

	post(&end, IBV_WR_RDMA_READ, 0, MIB);
	while (!ibv_poll_cq(end.node.cq, 1, &wc))
		;
	do {
		be_patient(start);
		before = context_switches();
		clock_t used = clock();
		usleep(333000);
		before -= clock() - used > CLOCKS_PER_SEC / 100; /* A thread that spins never switches. */
	} while (context_switches() - before > 1);
	end_close(&end);
}

static long resident_kib(void)
{
	FILE *file = fopen("/proc/self/statm", "r");
	long pages;

	expect(file && fscanf(file, "%*d %ld", &pages) == 1);
	fclose(file);
	return pages * getpagesize() / 1024;
}

SCENARIO(many_qps)
{
	struct node node = node_open(64);
	struct end *ends = calloc(argument, sizeof(*ends));
	long before = resident_kib();

	for (int i = 0; i < argument; i++)
		ends[i] = (struct end){.node = node, .qp = qp_make(&node, IBV_QPT_RC)};
	for (int i = 0; i < argument; i++) {
		ends[i].remote = card_of(&node, ends[i ^ 1].qp);
		qp_connect(ends[i].qp, &ends[i].remote);
		post_receive(&ends[i], 32, 8);
	}
	for (int i = 0; i < argument; i++) {
		post(&ends[i], IBV_WR_SEND, 0, 8);
		expect(next_success(&node).qp_num == ends[i ^ 1].qp->qp_num);
		expect(next_success(&node).qp_num == ends[i].qp->qp_num);
	}
	printf("%ld KiB\n", resident_kib() - before);
	for (int i = 0; i < argument; i++)
		expect(ibv_destroy_qp(ends[i].qp) == 0);
	free(ends);
	node_close(&node);
}

static struct ibv_qp *xrc_qp(struct node *node, struct ibv_xrcd *xrcd)
{
	struct ibv_qp_init_attr_ex init = {
		.send_cq = node->cq,
		.cap = {.max_send_wr = 2, .max_inline_data = 8},
		.qp_type = xrcd ? IBV_QPT_XRC_RECV : IBV_QPT_XRC_SEND,
		.comp_mask =
			xrcd ? IBV_QP_INIT_ATTR_XRCD : IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = node->pd,
		.xrcd = xrcd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT, .port_num = 1};
	struct ibv_qp *qp = ibv_create_qp_ex(node->context, &init);

	expect(qp && !ibv_modify_qp(qp, &attr,
				    IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS));
	return qp;
}

static int xrc_send(struct ibv_qp *qp, uint32_t srq_number, const char *text)
{
	struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(qp);

	ibv_wr_start(ex);
	ex->wr_flags = 0;
	ibv_wr_send(ex);
	ibv_wr_set_xrc_srqn(ex, srq_number);
	ibv_wr_set_inline_data(ex, (void *)text, strlen(text));
	return ibv_wr_complete(ex);
}

SCENARIO(xrc)
{
	struct node node = node_open(64);
	struct ibv_xrcd_init_attr unnamed = {IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT};
	struct ibv_xrcd *domains[2];
	uint32_t numbers[2];

	for (int i = 0; i < 2; i++) {
		expect(domains[i] = ibv_open_xrcd(node.context, &unnamed));
		struct ibv_srq_init_attr_ex init = {
			.attr = {.max_wr = 1, .max_sge = 1},
			.comp_mask = IBV_SRQ_INIT_ATTR_TM - 1,
			.srq_type = IBV_SRQT_XRC,
			.pd = node.pd,
			.xrcd = domains[i],
			.cq = node.cq,
		};
		struct ibv_srq *srq = ibv_create_srq_ex(node.context, &init);
		struct ibv_sge sge = {(uintptr_t)node.memory, 8, node.mr->lkey};
		struct ibv_recv_wr wr = {.sg_list = &sge, .num_sge = 1}, *bad;

		expect(srq && ibv_get_srq_num(srq, &numbers[i]) == 0 &&
		       ibv_post_srq_recv(srq, &wr, &bad) == 0);
	}
	struct ibv_qp *sender = xrc_qp(&node, NULL), *receiver = xrc_qp(&node, domains[0]);
	struct card to_sender = card_of(&node, sender), to_receiver = card_of(&node, receiver);

	qp_connect(sender, &to_receiver);
	qp_connect(receiver, &to_sender);
	expect(xrc_send(sender, numbers[0], "too long to inline") == EINVAL &&
	       xrc_send(sender, numbers[0], "hi") == 0);
	expect(next_success(&node).qp_num == receiver->qp_num && strcmp((char *)node.memory, "hi") == 0);
	expect(xrc_send(sender, numbers[1], "foreign") == 0);
	expect(xrc_send(sender, numbers[0], "full") == ENOMEM); /* No completion has freed the first place. */
	expect(next_completion(&node).status == IBV_WC_REM_INV_REQ_ERR &&
	       next_event(&node) == IBV_EVENT_QP_REQ_ERR);
	expect(ibv_close_xrcd(domains[0]) == EBUSY && ibv_close_device(node.context) == 0);
	free(node.memory);
}
