/* Posting and polling, many at a time in one call from Go. */
#ifndef VERBS_TRANSFER_H
#define VERBS_TRANSFER_H

#include <stdbool.h>

#include "api.h"

/* The most requests in one list, and the most completions in one poll. */
enum {
	VERBS_BATCH = 128
};

/* The layout of Go's Work. */
struct work {
	uint64_t id;
	struct ibv_sge local;
	uint64_t remote_address;
	uint32_t remote_key;
	uint8_t opcode;
	bool signalled;
	uint64_t compare_add, swap;
};

/* The layout of Go's Completion. */
struct completion {
	uint64_t id;
	uint32_t status, length, qp;
};

/* A send queue, and what all of its requests share. */
struct sender {
	struct ibv_qp *qp;
	/* Set for SRD, which takes only the ibv_wr_ calls. */
	struct ibv_qp_ex *extended;
	struct ibv_ah *ah;
	/* The number of a datagram's QP, or of XRC's SRQ. */
	uint32_t destination, qkey;
	uint32_t most_inline;
	/* The most requests in one post. */
	int list;
};

static inline bool goes_inline(const struct sender *sender, const struct work *work)
{
	return work->local.length && work->local.length <= sender->most_inline &&
	       (work->opcode == IBV_WR_SEND || work->opcode == IBV_WR_RDMA_WRITE);
}

/* These return 0 or an errno. */
int verbs_go_send(const struct sender *sender, struct work *work, int count);
int verbs_go_receive(struct ibv_qp *qp, struct ibv_srq *srq, struct work *work, int count, int list);

/* These return a count, or a negative errno. The second sleeps for up to ms if there is nothing. */
int verbs_go_poll(struct ibv_cq *cq, struct completion *completions, int room);
int verbs_go_wait(struct ibv_cq *cq, struct completion *completions, int room, int ms);

/* Takes a completion from first, unless that is NULL, and one from last. If they are successes with ids below
 * bound, it posts work. It returns how many it took before tries polls were in vain, or a negative errno. */
int verbs_go_answer(const struct sender *sender, struct work *work, struct ibv_cq *first, struct ibv_cq *last,
		    struct completion *completions, int tries, uint64_t bound);

#endif
