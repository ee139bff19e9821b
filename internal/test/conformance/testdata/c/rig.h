/* QPs with all that they need. A scenario's process ends with it, so nothing is freed. */
#pragma once

#include "observe.h"

enum {
	PORT = 1,
	DEPTH = 8,
	MAX_SGE = 2,
	MAX_INLINE = 64,
	BUFFER_SIZE = 8192,
	MTU_BYTES = 1024,
	GRH_SIZE = 40,
	QKEY = 0x11111111,
	FOREVER = 7, /* as an RNR retry count */

	REMOTE_ACCESS = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC,
	FULL_ACCESS = IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS,

	RC_INIT_MASK = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
	RC_RTR_MASK = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		      IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
	RC_RTS_MASK = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		      IBV_QP_MAX_QP_RD_ATOMIC,
};

struct end {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq; /* for both queues */
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_qp_cap cap;
	struct ibv_qp_attr attr; /* valid values for every step up to RTS */
	struct ibv_mr *mr;
	uint8_t *buffer;
};

/* One work request. A scenario changes what it wants wrong before it posts it. */
struct request {
	struct ibv_send_wr wr;
	struct ibv_sge sge[MAX_SGE + 1];
};

struct ibv_context *open_first_device(void);
struct end *end_on(struct ibv_context *context); /* without a QP */
struct ibv_qp_init_attr qp_wishes(struct end *end, enum ibv_qp_type type);
void add_qp(struct end *end, enum ibv_qp_type type);
struct end *new_end(enum ibv_qp_type type); /* on a context of its own, in RESET */
int move(struct end *end, enum ibv_qp_state state, int mask);
void make_ready(struct end *end);
void join(struct end *a, struct end *b);
void new_pair(struct end **a, struct end **b);

struct request *request(struct end *from, struct end *to, enum ibv_wr_opcode opcode, uint32_t length);
int post(struct end *from, struct request *request);
int post_receive(struct end *end, uint64_t id, uint32_t length);

bool await_completion(struct ibv_cq *cq, struct ibv_wc *wc, int milliseconds);
void must_complete(struct end *end);
void note_completion(const char *name, struct end *end);
void note_filling(const char *name, struct end *end, uint32_t promised, struct request *send);
void note_silence(const char *name, struct end *end);
void note_state(const char *name, struct end *end);
void note_async_event(const char *name, struct end *end, int milliseconds);
enum ibv_qp_state state_of(struct end *end);
