/* Makes one object of each kind, uses them and frees them: `verbs STORY faulty|clean`.
 * Each story differs from its clean twin by the one wrong step. */
#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *story;
static bool faulty;
static char buffer[64];

static struct ibv_context *context;
static struct ibv_comp_channel *comp_channel;
static struct ibv_pd *pd;
static struct ibv_mr *mr;
static struct ibv_cq *cq;
static struct ibv_srq *srq;
static struct ibv_qp *qp;
static struct ibv_ah *ah;
static struct rdma_event_channel *cm_channel;
static struct rdma_cm_id *cm_id;

#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), exit(9)))

static bool wrong(const char *step)
{
	return faulty && strcmp(story, step) == 0;
}

/* A leak is of a second object, so that the first one's parents can still be freed. */
#define MAKE(object, creation)                                                                               \
	for (int i = 0; i <= wrong("leak-" #object); i++)                                                    \
	MUST(object = creation)

#define FREE(object, destroy)                                                                                \
	for (int i = 0; i <= wrong("twice-" #object); i++)                                                   \
	destroy(object)

static struct rdma_cm_id *new_id(void)
{
	struct rdma_cm_id *id;

	return rdma_create_id(cm_channel, &id, NULL, RDMA_PS_TCP) ? NULL : id;
}

static struct ibv_qp_init_attr qp_of(enum ibv_qp_type type, struct ibv_cq *completions)
{
	return (struct ibv_qp_init_attr){
		.send_cq = completions, .recv_cq = completions, .cap = {4, 4, 1, 1, 0}, .qp_type = type};
}

static void make_all(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_port_attr port;

	MUST(devices && devices[0]);
	MAKE(context, ibv_open_device(devices[0]));
	ibv_free_device_list(devices);
	MUST(ibv_query_port(context, 1, &port) == 0);
	MAKE(comp_channel, ibv_create_comp_channel(context));
	MAKE(pd, ibv_alloc_pd(context));
	MAKE(mr, ibv_reg_mr(pd, buffer, sizeof(buffer), IBV_ACCESS_LOCAL_WRITE));
	MAKE(cq, ibv_create_cq(context, 16, NULL, comp_channel, 0));
	MAKE(srq, ibv_create_srq(pd, &(struct ibv_srq_init_attr){.attr = {4, 1, 0}}));
	struct ibv_qp_init_attr init = qp_of(IBV_QPT_UD, cq);
	struct ibv_ah_attr path = {.dlid = port.lid, .port_num = 1};

	MAKE(qp, ibv_create_qp(pd, &init));
	MAKE(ah, ibv_create_ah(pd, &path));
	MAKE(cm_channel, rdma_create_event_channel());
	MAKE(cm_id, new_id());
}

static void ready_qp(void)
{
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = 1};

	MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
	attr.qp_state = IBV_QPS_RTR;
	MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_RTS;
	MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
}

static void send_datagram(uint32_t key)
{
	struct ibv_sge piece = {(uintptr_t)buffer, 8, key};
	struct ibv_send_wr *bad, request = {.sg_list = &piece,
					    .num_sge = 1,
					    .opcode = IBV_WR_SEND,
					    .send_flags = IBV_SEND_SIGNALED,
					    .wr.ud = {ah, qp->qp_num, 1}};
	struct ibv_wc done;

	if (ibv_post_send(qp, &request, &bad) == 0)
		while (ibv_poll_cq(cq, 1, &done) == 0)
			;
}

static void use_rdmacm(void)
{
	struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	struct rdma_cm_id *id = new_id();

	MUST(id && rdma_bind_addr(id, (struct sockaddr *)&loopback) == 0 && id->verbs);
	struct ibv_pd *zone = ibv_alloc_pd(id->verbs);
	struct ibv_cq *completions = ibv_create_cq(id->verbs, 16, NULL, NULL, 0);
	struct ibv_qp_init_attr init = qp_of(IBV_QPT_RC, completions);

	MUST(zone && completions && rdma_create_qp(id, zone, &init) == 0);
	struct ibv_qp *attached = id->qp;

	if (wrong("qp-through-both"))
		ibv_destroy_qp(attached);
	if (!wrong("busy-cm_id"))
		rdma_destroy_qp(id);
	rdma_destroy_id(id);
	if (wrong("busy-cm_id"))
		ibv_destroy_qp(attached);
	ibv_destroy_cq(completions);
	ibv_dealloc_pd(zone);
}

/* Flushes more receives into a completion queue than it can hold. */
static void overrun_cq(void)
{
	struct ibv_cq *small = ibv_create_cq(context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr init = qp_of(IBV_QPT_UD, small);
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT, .port_num = 1};
	struct ibv_recv_wr *bad, request = {0};
	struct ibv_async_event event;

	MUST(small);
	init.cap.max_recv_wr = small->cqe + 2;
	struct ibv_qp *flooder = ibv_create_qp(pd, &init);

	MUST(flooder &&
	     !ibv_modify_qp(flooder, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
	for (int i = 0; i < small->cqe + 2; i++)
		MUST(!ibv_post_recv(flooder, &request, &bad));
	attr.qp_state = IBV_QPS_ERR;
	MUST(!ibv_modify_qp(flooder, &attr, IBV_QP_STATE) && !ibv_get_async_event(context, &event));
	ibv_ack_async_event(&event);
	ibv_destroy_qp(flooder);
	ibv_destroy_cq(small);
}

static void go_wrong_midway(void)
{
	if (wrong("busy-pd"))
		ibv_dealloc_pd(pd);
	if (wrong("busy-cq"))
		ibv_destroy_cq(cq);
	if (wrong("busy-comp_channel"))
		ibv_destroy_comp_channel(comp_channel);
	if (wrong("failed-call"))
		MUST(!ibv_reg_mr(pd, buffer, 48, IBV_ACCESS_REMOTE_WRITE));
	if (wrong("error-completion"))
		send_datagram(mr->lkey + 1);
	if (wrong("async-event"))
		overrun_cq();
	if (wrong("killed"))
		raise(SIGKILL);
	if (wrong("crash"))
		*(volatile int *)NULL = 0;
}

static void free_all(void)
{
	FREE(cm_id, rdma_destroy_id);
	if (wrong("use-cm_id"))
		rdma_listen(cm_id, 1);
	FREE(cm_channel, rdma_destroy_event_channel);
	FREE(ah, ibv_destroy_ah);
	if (wrong("use-ah"))
		send_datagram(mr->lkey);
	FREE(qp, ibv_destroy_qp);
	if (wrong("use-qp"))
		ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE);
	FREE(srq, ibv_destroy_srq);
	FREE(cq, ibv_destroy_cq);
	if (wrong("use-cq"))
		ibv_resize_cq(cq, 32);
	FREE(mr, ibv_dereg_mr);
	FREE(pd, ibv_dealloc_pd);
	if (wrong("use-pd"))
		ibv_reg_mr(pd, buffer, sizeof(buffer), 0);
	FREE(comp_channel, ibv_destroy_comp_channel);
	FREE(context, ibv_close_device);
}

int main(int count, char **words)
{
	MUST(count == 3);
	story = words[1];
	faulty = strcmp(words[2], "faulty") == 0;
	make_all();
	ready_qp();
	send_datagram(mr->lkey);
	use_rdmacm();
	if (strcmp(story, "fork") == 0 && fork() == 0) {
		if (faulty)
			ibv_open_device(context->device);
		exit(0); /* with all of its parent's objects live */
	}
	wait(NULL);
	go_wrong_midway();
	free_all();
	return 0;
}
