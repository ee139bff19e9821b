/* Traffic for faults to act on. Each scenario prints what happened, and the test judges it. */
#include "rig.h"

#define SLOT 64
#define MOST 200

/* Prints the messages that came, once the sender has closed its device and so delivered them all. */
static void list_arrivals(struct peer parent, int type)
{
	struct end end = end_open(type, MIB, parent);
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_ERR};

	for (int i = 0; i < MOST; i++)
		post_receive(&end, i * SLOT, SLOT);
	meet(parent);
	meet(parent);
	expect(ibv_modify_qp(end.qp, &attr, IBV_QP_STATE) == 0);
	printf("arrived");
	for (struct ibv_wc wc; (wc = next_completion(&end.node)).status == IBV_WC_SUCCESS;)
		printf(" %d", end.node.memory[wc.wr_id + wc.byte_len - 1]);
	printf("\n");
	end_close(&end);
}

static void send_numbers(enum ibv_qp_type type, int count)
{
	struct peer child = spawn(list_arrivals, type);
	struct end end = end_open(type, MIB, child);

	meet(child);
	for (int number = 1; number <= count; number++) {
		end.node.memory[number] = number;
		post(&end, IBV_WR_SEND, number, 1);
	}
	printf("statuses");
	for (int number = 1; number <= count; number++) {
		struct ibv_wc wc = next_completion(&end.node);

		expect(wc.wr_id == (uint64_t)number);
		printf(" %d", wc.status);
	}
	printf(", ");
	fflush(stdout);
	end_close(&end);
	meet(child);
	await_success(child);
}

SCENARIO(ud_numbers)
{
	send_numbers(IBV_QPT_UD, argument);
}

SCENARIO(uc_numbers)
{
	send_numbers(IBV_QPT_UC, argument);
}

SCENARIO(rc_numbers)
{
	send_numbers(IBV_QPT_RC, argument);
}

SCENARIO(impatient_rc_numbers)
{
	ack_timeout = 8;
	send_numbers(IBV_QPT_RC, argument);
}

/* Prints the port's LID and state, and then again after each of that many events. */
SCENARIO(watch_port)
{
	struct node node = node_open(1);
	struct ibv_port_attr port;

	for (int i = 0; i <= argument; i++) {
		const char *event = i ? ibv_event_type_str(next_event(&node)) : "opened";

		expect(ibv_query_port(node.context, 1, &port) == 0);
		printf("%s: lid %d, %s\n", event, port.lid, ibv_port_state_str(port.state));
		fflush(stdout);
	}
	node_close(&node);
}

SCENARIO(failed_post)
{
	struct end end = {.node = node_open(1)};

	end.qp = qp_make(&end.node, IBV_QPT_RC);
	for (int i = 0; i < argument; i++) {
		expect(try_post(&end, IBV_WR_SEND, 0, 1) == EINVAL);
		printf("errno %d\n", errno);
	}
	expect(ibv_destroy_qp(end.qp) == 0);
	node_close(&end.node);
}
