/* Posting and polling, one at a time or many in one call from Go. */
#ifndef DAPL_TRANSFER_H
#define DAPL_TRANSFER_H

#include <stdbool.h>

#include "api.h"

/* The layout of Go's Work. */
struct work {
	uint32_t operation; /* DAT_DTOS or DAT_IB_DTOS */
	uint32_t flags;
	uint64_t cookie;
	DAT_LMR_TRIPLET local;
	DAT_RMR_TRIPLET remote;
	uint64_t operand;
	uint64_t compare;
	uint32_t immediate;
	uint64_t ah[sizeof(DAT_IB_ADDR_HANDLE) / sizeof(uint64_t)];
};

/* The layout of Go's Completion. */
struct completion {
	uint32_t number;
	uint32_t immediate;
	uint64_t dto[sizeof(DAT_DTO_COMPLETION_EVENT_DATA) / sizeof(uint64_t)];
};

/* How far a batch got, and what stopped it. */
struct progress {
	int done;
	DAT_RETURN code;
};

struct answer {
	int taken;
	bool posted; /* If so, the code is the post's. */
	DAT_RETURN code;
};

/* Posts work with the given segments in place of work->local. */
DAT_RETURN dapl_go_post(handle ep, struct work *work, DAT_COUNT segments, DAT_LMR_TRIPLET *iov);

struct progress dapl_go_post_batch(handle ep, struct work *work, int count);
struct progress dapl_go_poll_batch(handle evd, struct completion *completions, int room);
struct answer dapl_go_answer(handle ep, struct work *work, const handle *evds, struct completion *completions,
			     int count, int tries, uint64_t bound);

#endif
