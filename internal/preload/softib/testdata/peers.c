/* Peers that are passive, dead, stopped or gone. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "rig.h"

#define LARGE (8 * MIB)
#define DATAGRAM 500
#define DATAGRAMS 400

/* Makes no verbs call between connecting and closing. */
static void passive(struct peer parent, int bytes)
{
	struct end end = end_open(IBV_QPT_RC, bytes, parent);

	meet(parent);
	end_close(&end);
}

static void write_and_read_back(struct end *end, uint32_t length)
{
	fill(end->node.memory, length, length);
	post(end, IBV_WR_RDMA_WRITE, 0, length);
	next_success(&end->node);
	memset(end->node.memory, 0, length);
	post(end, IBV_WR_RDMA_READ, 0, length);
	expect(next_success(&end->node).byte_len == length && is_filled(end->node.memory, length, length));
}

static void finish(struct end *end, struct peer child)
{
	meet(child);
	await_success(child);
	end_close(end);
}

SCENARIO(one_sided)
{
	struct peer child = spawn(passive, LARGE + 8);
	struct end end = end_open(IBV_QPT_RC, LARGE + 8, child);

	for (uint32_t length = 0; length < LARGE; length += length / 2 + 1)
		write_and_read_back(&end, length);
	for (uint64_t count = 0; count < 10; count++) {
		post(&end, IBV_WR_ATOMIC_FETCH_AND_ADD, LARGE, 8);
		expect(next_success(&end.node).byte_len == 8 &&
		       *(uint64_t *)(end.node.memory + LARGE) == count);
	}
	finish(&end, child);
}

SCENARIO(without_cross_memory_calls)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
	};
	struct sock_fprog filter = {sizeof(rules) / sizeof(*rules), rules};

	expect(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
	expect(syscall(SYS_process_vm_writev, getpid(), NULL, 0, NULL, 0, 0) == -1 && errno == EPERM);
	one_sided(0);
}

static void successor(struct peer parent, int bytes)
{
	meet(parent);
	passive(parent, bytes);
}

/* With no timeout at all, only liveness can end the wait. */
SCENARIO(dead_peer)
{
	ack_timeout = 0;
	struct peer child = spawn(passive, LARGE), next = spawn(successor, LARGE);
	struct end end = end_open(IBV_QPT_RC, LARGE, child);

	freeze(child);
	post(&end, IBV_WR_RDMA_WRITE, 0, LARGE);
	post(&end, IBV_WR_SEND, 0, 1);
	murder(child);
	expect(next_completion(&end.node).status == IBV_WC_RETRY_EXC_ERR);
	expect(next_completion(&end.node).status == IBV_WC_WR_FLUSH_ERR && end.qp->state == IBV_QPS_ERR);

	/* Its successor takes over rings that are full of packets for the dead QP. */
	child = next;
	meet(child);
	expect(ibv_destroy_qp(end.qp) == 0 && ibv_destroy_ah(end.ah) == 0);
	end = end_join(end.node, IBV_QPT_RC, child);
	write_and_read_back(&end, LARGE);
	finish(&end, child);
}

/* The timeout is 8 microseconds, and must not apply. */
SCENARIO(stopped_peer)
{
	ack_timeout = 1;
	struct peer stopped = spawn(passive, LARGE), running = spawn(passive, LARGE);
	struct end slow = end_open(IBV_QPT_RC, LARGE, stopped), fast = end_open(IBV_QPT_RC, LARGE, running);
	struct ibv_wc wc;

	freeze(stopped);
	post(&slow, IBV_WR_RDMA_WRITE, 0, LARGE);
	for (double start = seconds(); seconds() - start < 0.1;)
		write_and_read_back(&fast, MIB);
	expect(ibv_poll_cq(slow.node.cq, 1, &wc) == 0);
	kill(stopped.pid, SIGCONT);
	next_success(&slow.node);
	finish(&slow, stopped);
	finish(&fast, running);
}

static void take_datagrams(struct peer parent, int count)
{
	struct end end = end_open(IBV_QPT_UD, MIB, parent);

	for (int i = 0; i < count; i++)
		post_receive(&end, i * 1024, 1024);
	meet(parent);
	for (int i = 0; i < count; i++) {
		expect(next_success(&end.node).byte_len == GRH_BYTES + DATAGRAM);
		expect(is_filled(end.node.memory + i * 1024 + GRH_BYTES, DATAGRAM, i));
	}
	end_close(&end);
}

static void send_datagrams(struct end *end)
{
	for (int i = 0; i < DATAGRAMS; i++) {
		fill(end->node.memory, DATAGRAM, i);
		post(end, IBV_WR_SEND, 0, DATAGRAM);
		next_success(&end->node);
	}
}

SCENARIO(datagrams_to_stopped_peer)
{
	struct peer stopped = spawn(take_datagrams, DATAGRAMS), running = spawn(take_datagrams, DATAGRAMS);
	struct end slow = end_open(IBV_QPT_UD, MIB, stopped), fast = end_join(slow.node, IBV_QPT_UD, running);
	struct ibv_qp *spare = fast.qp;

	meet(stopped);
	meet(running);
	freeze(stopped);
	for (int round = 0; round < 4; round++) /* more than any ring holds */
		send_datagrams(&slow);
	fast.qp = slow.qp;
	send_datagrams(&fast);
	await_success(running);
	kill(stopped.pid, SIGCONT);
	await_success(stopped);
	expect(ibv_destroy_qp(spare) == 0 && ibv_destroy_ah(fast.ah) == 0);
	end_close(&slow);
}

enum departure {
	FREE_QP_FIRST,
	FREE_MEMORY_FIRST,
	JUST_EXIT
};

static void send_and_go(struct peer parent, int departure)
{
	static struct end end;

	end = end_open(IBV_QPT_RC, LARGE, parent);
	fill(end.node.memory, LARGE, 7);
	meet(parent);
	post(&end, IBV_WR_SEND, 0, LARGE);
	if (departure == FREE_MEMORY_FIRST) {
		expect(ibv_dereg_mr(end.node.mr) == 0);
		memset(end.node.memory, 0, LARGE);
		expect(ibv_close_device(end.node.context) == 0);
	} else if (departure == FREE_QP_FIRST) {
		end_close(&end);
	}
}

SCENARIO(sender_leaves)
{
	struct peer child = spawn(send_and_go, argument);
	struct end end = end_open(IBV_QPT_RC, LARGE, child);

	post_receive(&end, 0, LARGE);
	meet(child);
	await_success(child);
	expect(next_success(&end.node).byte_len == LARGE && is_filled(end.node.memory, LARGE, 7));
	end_close(&end);
}

static struct end inherited;

static void forked(struct peer parent, int bytes)
{
	expect(try_post(&inherited, IBV_WR_SEND, 0, 1) == EINVAL && ibv_destroy_qp(inherited.qp) == EINVAL);
	passive(parent, bytes);
	_exit(0); /* A leak check would count the parent's objects. */
}

SCENARIO(fork_with_device_open)
{
	struct peer first = spawn(passive, MIB);

	inherited = end_open(IBV_QPT_RC, MIB, first);
	write_and_read_back(&inherited, MIB);
	struct peer second = spawn(forked, MIB);
	struct end end = end_open(IBV_QPT_RC, MIB, second);

	expect(end.remote.lid != card_of(&end.node, end.qp).lid);
	write_and_read_back(&end, MIB);
	finish(&end, second);
	write_and_read_back(&inherited, MIB);
	finish(&inherited, first);
}

SCENARIO(rings_shrink)
{
	struct peer child = spawn(passive, LARGE);
	struct end end = end_open(IBV_QPT_RC, LARGE, child);

	for (int round = 0; round < 2; round++) {
		write_and_read_back(&end, LARGE);
		for (double start = seconds(); ring_kib() > 64;)
			be_patient(start);
	}
	finish(&end, child);
}
