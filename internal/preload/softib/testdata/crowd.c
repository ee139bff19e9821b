/*
 * Workers in an all-to-all mesh. With each other worker, each one writes a block, reads it back and
 * sends a numbered message, again and again, and checks all of it. The parent kills and stops them.
 */
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "rig.h"

#define MOST_WORKERS 160
#define CHAOS_WORKERS 5
#define MESSAGE 64

#define load(place) __atomic_load_n(place, __ATOMIC_SEQ_CST)
#define store(place, value) __atomic_store_n(place, value, __ATOMIC_SEQ_CST)

static struct board {
	int workers, block;
	uint64_t most_laps;
	bool over;
	struct seat {
		uint32_t life; /* grows just before its worker is killed */
		struct card card;
		uint64_t offers[MOST_WORKERS]; /* both lives, and a QP number */
		uint64_t laps[MOST_WORKERS];
	} seats[MOST_WORKERS];
} * board;

struct contact {
	struct end end;
	uint32_t life, length, sent, received;
	bool connected;
};

static struct contact contacts[MOST_WORKERS];
static struct node node;
static int self;
static uint32_t own_life;

/* Each contact has a block to write from, one to be written to, and two messages. */
static size_t area(int other)
{
	return (size_t)other * 2 * (board->block + MESSAGE);
}

static uint64_t lives(uint32_t first, uint32_t second)
{
	return (uint64_t)first << 44 | (uint64_t)second << 24;
}

static void start_lap(struct contact *contact, int other)
{
	if (contact->sent == board->most_laps)
		return;
	contact->length = 1 + (random() % board->block >> random() % 12);
	fill(node.memory + area(other), contact->length, contact->sent);
	post(&contact->end, IBV_WR_RDMA_WRITE, area(other), contact->length);
}

static void court(struct contact *contact, int other)
{
	uint32_t life = load(&board->seats[other].life);
	uint64_t offer = load(&board->seats[other].offers[self]);

	if (life != contact->life) {
		expect(!contact->end.qp || ibv_destroy_qp(contact->end.qp) == 0);
		*contact = (struct contact){.end = {.node = node, .qp = qp_make(&node, IBV_QPT_RC)},
					    .life = life};
		store(&board->seats[self].offers[other], lives(own_life, life) | contact->end.qp->qp_num);
	}
	if (contact->connected || offer >> 24 != lives(life, own_life) >> 24)
		return;
	contact->connected = true;
	contact->end.remote = board->seats[other].card;
	contact->end.remote.qpn = offer & 0xffffff;
	contact->end.remote.address += area(self) + board->block - area(other);
	post_receive(&contact->end, area(other) + 2 * board->block, MESSAGE);
	qp_connect(contact->end.qp, &contact->end.remote);
	start_lap(contact, other);
}

static void handle(const struct ibv_wc *wc)
{
	int other = wc->wr_id / area(1);
	struct contact *contact = &contacts[other];
	size_t message = area(other) + 2 * board->block + MESSAGE;

	if (wc->status) {
		/* A connection may break only if one of its ends is condemned. */
		expect(load(&board->seats[other].life) != contact->life ||
		       load(&board->seats[self].life) != own_life || load(&board->over));
	} else if (wc->opcode == IBV_WC_RDMA_WRITE) {
		memset(node.memory + area(other), 0, contact->length);
		post(&contact->end, IBV_WR_RDMA_READ, area(other), contact->length);
	} else if (wc->opcode == IBV_WC_RDMA_READ) {
		expect(is_filled(node.memory + area(other), contact->length, contact->sent));
		fill(node.memory + message, MESSAGE, contact->sent++);
		post(&contact->end, IBV_WR_SEND, message, MESSAGE);
	} else if (wc->opcode == IBV_WC_SEND) {
		__atomic_fetch_add(&board->seats[self].laps[other], 1, __ATOMIC_SEQ_CST);
		start_lap(contact, other);
	} else {
		expect(is_filled(node.memory + wc->wr_id, MESSAGE, contact->received++));
		post_receive(&contact->end, wc->wr_id, MESSAGE);
	}
}

static void doze(void)
{
	struct ibv_cq *cq;
	void *unused;

	if (poll(&(struct pollfd){.fd = node.channel->fd, .events = POLLIN}, 1, board->workers) != 1)
		return;
	expect(ibv_get_cq_event(node.channel, &cq, &unused) == 0 && ibv_req_notify_cq(cq, 0) == 0);
	ibv_ack_cq_events(cq, 1);
}

static void work(struct peer parent, int seat)
{
	struct ibv_wc wc;

	self = seat;
	own_life = load(&board->seats[self].life);
	srandom(own_life * MOST_WORKERS + self);
	node = node_open(area(board->workers));
	board->seats[self].card = card_of(&node, qp_make(&node, IBV_QPT_RC));
	expect(ibv_req_notify_cq(node.cq, 0) == 0);
	meet(parent);
	while (!load(&board->over)) {
		int handled = 0;

		for (int other = 0; other < board->workers; other++)
			if (other != self)
				court(&contacts[other], other);
		for (int polls = 0; polls < 64; polls++)
			for (; handled < 64 && ibv_poll_cq(node.cq, 1, &wc); handled++)
				handle(&wc);
		if (!handled)
			doze();
	}
	expect(ibv_close_device(node.context) == 0);
}

static struct peer workers[MOST_WORKERS];

static void hire(int seat)
{
	workers[seat] = spawn(work, seat);
	meet(workers[seat]);
}

static void gather(int count, int block, uint64_t most_laps)
{
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	expect(board != MAP_FAILED && count <= MOST_WORKERS);
	board->workers = count;
	board->block = block;
	board->most_laps = most_laps;
	for (int seat = 0; seat < count; seat++)
		board->seats[seat].life = 1;
	for (int seat = 0; seat < count; seat++)
		hire(seat);
}

/* Waits for every pair without the absent worker to finish its laps, or else one more. */
static void await_laps(int absent)
{
	for (int a = 0; a < board->workers; a++) {
		for (int b = 0; b < board->workers; b++) {
			uint64_t *laps = &board->seats[a].laps[b];
			uint64_t goal = board->most_laps == UINT64_MAX ? load(laps) + 1 : board->most_laps;

			for (double start = seconds();
			     a != b && a != absent && b != absent && load(laps) < goal;) {
				expect(waitpid(-1, NULL, WNOHANG) == 0);
				be_patient(start);
			}
		}
	}
}

static void dismiss(void)
{
	store(&board->over, true);
	for (int seat = 0; seat < board->workers; seat++)
		await_success(workers[seat]);
}

SCENARIO(crowd)
{
	gather(argument, 512, 2);
	await_laps(-1);
	printf("%ld KiB\n", ring_kib());
	dismiss();
}

SCENARIO(chaos)
{
	gather(CHAOS_WORKERS, MIB / 2, UINT64_MAX);
	for (int round = 0; round < argument; round++) {
		int victim = random() % CHAOS_WORKERS;
		bool stop = random() % 2;

		if (stop) {
			freeze(workers[victim]);
			await_laps(victim);
		}
		if (stop && random() % 4) {
			kill(workers[victim].pid, SIGCONT);
		} else {
			store(&board->seats[victim].life, board->seats[victim].life + 1);
			murder(workers[victim]);
			hire(victim);
		}
		await_laps(-1);
	}
	dismiss();
}
