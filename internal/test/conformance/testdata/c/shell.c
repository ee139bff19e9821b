/*
 * Drives one QP, which is connected to itself. Each line is a word and two numbers, and gets a
 * line in reply:
 *
 *   new TYPE 0          replaces the QP
 *   modify STATE MASK   with a valid value for every attribute
 *   state 0 0
 *   receive ID 0
 *   send ID 0           a request that needs no receive
 *   poll COUNT 0        waits for COUNT completions, then lists those and any more
 */
#include "rig.h"

enum {
	NO_SUCH_QP = 0xabcdef,
};

static void replace_qp(struct end *end, enum ibv_qp_type type)
{
	MUST(!end->qp || !ibv_destroy_qp(end->qp));
	MUST(!ibv_destroy_cq(end->cq) && (end->cq = ibv_create_cq(end->context, 4 * DEPTH, NULL, NULL, 0)));
	add_qp(end, type);
}

static int send_nowhere(struct end *end, uint64_t id)
{
	bool datagram = end->qp->qp_type == IBV_QPT_UD;
	struct request *work = request(end, end, datagram ? IBV_WR_SEND : IBV_WR_RDMA_WRITE, 8);

	work->wr.wr_id = id;
	if (datagram)
		work->wr.wr.ud.remote_qpn = NO_SUCH_QP;
	return post(end, work);
}

/* A QP may not leave SQD until its send queue has drained, which takes a moment even when it is empty. */
static void await_drained(struct end *end)
{
	struct ibv_qp_attr attr;
	struct ibv_qp_init_attr init;

	for (int waited = 0; waited < PATIENCE_MS; waited++) {
		MUST(!ibv_query_qp(end->qp, &attr, IBV_QP_STATE, &init));
		if (attr.qp_state != IBV_QPS_SQD || !attr.sq_draining)
			return;
		usleep(1000);
	}
}

static void list_completions(struct end *end, int expected)
{
	struct ibv_wc wc;

	while (await_completion(end->cq, &wc, expected-- > 0 ? PATIENCE_MS : 0))
		printf("%lu:%d ", wc.wr_id, wc.status);
	putchar('\n');
}

int run_shell(void)
{
	struct end *end = end_on(open_first_device());
	char word[16];
	int first, second;

	while (scanf("%15s %d %d", word, &first, &second) == 3) {
		if (strcmp(word, "new") == 0) {
			replace_qp(end, first);
			puts("ok");
		} else if (strcmp(word, "modify") == 0) {
			await_drained(end);
			end->attr.cur_qp_state = state_of(end);
			puts(error_name(move(end, first, second)));
		} else if (strcmp(word, "state") == 0) {
			puts(state_name(state_of(end)));
		} else if (strcmp(word, "receive") == 0) {
			puts(error_name(post_receive(end, first, 8)));
		} else if (strcmp(word, "send") == 0) {
			puts(error_name(send_nowhere(end, first)));
		} else {
			MUST(strcmp(word, "poll") == 0);
			list_completions(end, first);
		}
	}
	return EXIT_SUCCESS;
}
