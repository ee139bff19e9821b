/* Queue pairs and their transports. Part of objects.h. */
#ifndef SOFTIB_QP_H
#define SOFTIB_QP_H

/* The only driver's QP here. */
#define QPT_SRD IBV_QPT_DRIVER

#define RNR_RETRY_FOREVER 7

/* A posted send. */
struct wqe {
	struct wqe *next;
	uint64_t wr_id;
	enum ibv_wr_opcode opcode;
	enum ibv_wc_status status; /* a failure, which completes in its turn */
	uint32_t flags, length, psn, immediate;
	uint32_t key;	 /* the R_Key or Q_Key */
	uint32_t number; /* of the destination QP for a datagram, and of its SRQ for XRC */
	uint64_t remote_address;
	struct operands operands;
	struct address address; /* UD and SRD */
	struct list node;	/* SRD: in a list of struct srd */
	uint64_t due;		/* SRD: when it is tried again */
	uint64_t silent_since;
	uint8_t retries, rnr_retries;
	uint8_t overtakers; /* SRD: how many more may pass it */
	bool past_faults;
	int sge_count;
	struct ibv_sge sges[]; /* or the inline data */
};

struct send_queue {
	struct wqe *first, *last, *spare;
	struct wqe *unsent; /* the first that is not wholly sent */
	/* As on hardware, a place is free only when its completion, or a later one, has been polled. */
	uint32_t posted, done, polled;
};

/* The sending half of a connected QP. */
struct requester {
	struct route route;
	struct waiter waiter;
	struct list timer_node;
	uint64_t resume_at; /* 0 unless sending is paused */
	uint32_t offset;    /* in the first unsent message */
	uint32_t reads;	    /* and atomics, in flight */
	uint8_t epoch;
	bool started; /* the first unsent message has passed its checks */
	bool probing; /* after a NAK, one message at a time */
	bool muted;   /* until the peer has sent something */
	bool active;  /* since the timers last ran */
};

/* The receiving half of a connected QP. */
struct responder {
	struct rqe *rqe;
	uint32_t srq_number; /* where an XRC QP took it from */
	uint32_t offset;     /* in the message under way */
	bool established;
};

/* The sends that SRD has taken from the send queue. */
struct srd {
	struct list held;    /* to be overtaken */
	struct list waiting; /* for their time */
	struct list flying;  /* for their answer */
	struct list holder_node;
	uint32_t count; /* in the three lists */
	uint32_t taken; /* so far */
};

/* Work requests between ibv_wr_start and ibv_wr_complete. */
struct batch {
	struct wqe *first, *last;
	uint32_t count;
	int error;
	bool has_data, has_destination; /* of the last one */
};

struct qp {
	struct object object;
	struct ibv_qp_ex verbs;
	uint32_t number;
	enum ibv_qp_type type;
	struct ibv_qp_attr attr; /* its PSNs are the next ones */
	struct address address;
	struct pd *pd;
	struct cq *send_cq, *recv_cq;
	struct srq *srq;
	struct xrcd *xrcd;
	uint64_t send_ops; /* that the ibv_wr_ calls may use */
	bool extended, signal_all;
	bool first_ud;	/* of its context, as ucm's connection QP is */
	bool overrun;	/* lost a completion, and is about to fail */
	bool was_ready; /* has been in RTS since it was last reset */
	struct send_queue sends;
	struct receive_queue receives;
	struct requester requester;
	struct responder responder;
	struct batch batch;
	struct srd srd;
	struct {
		struct list node;
		uint64_t due;
	} doorbell;
};

static inline struct receive_queue *receives_of(struct qp *qp)
{
	return qp->srq ? &qp->srq->queue : &qp->receives;
}

static inline bool qp_can_receive(const struct qp *qp)
{
	return qp->attr.qp_state >= IBV_QPS_RTR && qp->attr.qp_state <= IBV_QPS_SQE;
}

static inline bool is_datagram(enum ibv_qp_type type)
{
	return type == IBV_QPT_UD || type == QPT_SRD;
}

static inline bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static inline bool brings_data_back(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_READ || is_atomic(opcode);
}

static inline bool has_immediate(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

/* The PSN after a message, which takes one for each MTU. */
static inline uint32_t psn_after(uint32_t psn, uint32_t length, enum ibv_mtu mtu)
{
	return (psn + (length ? ((length - 1) >> (7 + mtu)) + 1 : 1)) & PSN_MASK;
}

/* qp.c: the first is a verb */

struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
/* The two ways to make a QP. Only libefa's calls may ask for a driver's QP. */
struct ibv_qp *qp_create(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr, bool by_libefa);
struct ibv_qp *qp_create_plain(struct ibv_pd *pd, struct ibv_qp_init_attr *attr, bool by_libefa);
void qp_set_state(struct qp *qp, enum ibv_qp_state state);
/* Moves to the error state, and flushes both queues. */
void qp_fail(struct qp *qp);
/* Drops all work and its completions. */
void qp_reset(struct qp *qp);

/* send.c: the first is a verb */

int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
/* The opcodes that a type of QP takes, one bit each, as in send_ops_flags. */
uint64_t opcodes_of(enum ibv_qp_type type);
/* Checks the state, the opcode and the depth, with earlier requests not yet queued. */
int wqe_new(struct qp *qp, enum ibv_wr_opcode opcode, uint32_t earlier, struct wqe **made);
int wqe_set_sges(struct qp *qp, struct wqe *wqe, const struct ibv_sge *sges, size_t count);
int wqe_add_inline(struct qp *qp, struct wqe *wqe, const void *data, size_t length);
int wqe_set_destination(struct qp *qp, struct wqe *wqe, struct ibv_ah *ah, uint32_t number, uint32_t qkey);
void wqe_free(struct qp *qp, struct wqe *wqe);
bool wqe_gather(const struct qp *qp, const struct wqe *wqe, uint32_t offset, void *to, uint32_t size);
/* A header with what every kind of request has. */
struct packet wqe_header(const struct qp *qp, const struct wqe *wqe);
void send_enqueue(struct qp *qp, struct wqe *wqe);
/* Numbers the sends that were posted before the QP had a PSN. */
void send_renumber(struct qp *qp);
/* Sends, or flushes, what the state allows. */
void send_run(struct qp *qp);
/* Completes the first send. */
void send_complete(struct qp *qp, enum ibv_wc_status status);
/* Completes a send that has left the queue. */
void send_finish(struct qp *qp, struct wqe *wqe, enum ibv_wc_status status);
/* Ends the draining of the send queue, if nothing is under way. */
void send_note_drained(struct qp *qp);
/* After a local error on UC, UD or SRD: only the send queue stops, and the QP goes on receiving. */
void send_stop(struct qp *qp);
void send_flush(struct qp *qp);
void send_clear(struct qp *qp);

/* doorbell.c: the last is a verb */

void doorbells_start(void);
/* Has the device look at the QP's new work: at once, or after the profile's delay. */
void doorbell_ring(struct qp *qp);
void doorbells_run(uint64_t now);
int poll_cq_and_doorbells(struct ibv_cq *cq, int most, struct ibv_wc *wc);

/* send_ex.c */

void batch_install(struct ibv_qp_ex *verbs);

/* requester.c */

void requester_run(struct qp *qp);
/* Copies out what has found no room yet, because its memory or its QP is about to go. */
void requester_spill(struct qp *qp);
/* Forgets all that is in flight, so that late responses are ignored. */
void requester_rewind(struct qp *qp);
/* Fails a send, at once if it is the first, and otherwise in its turn. */
void requester_fail(struct qp *qp, struct wqe *wqe, enum ibv_wc_status status);
void requester_receive(const struct packet *packet);

/* retry.c */

void requesters_start(void);
void requesters_run_timers(uint64_t now);
/* Spills each QP whose unsent work needs the key. */
void requesters_spill(uint32_t key);
/* Keeps the timers' eye on a QP that has work. */
void requester_watch(struct qp *qp);
void requester_pause(struct qp *qp, uint64_t nanoseconds);
/* The message got no answer. If the silence may end, the QP's whole timeout applies. */
void retry_after_silence(struct qp *qp, struct wqe *wqe, bool may_end);
/* Counts a retry. */
bool rnr_may_retry(const struct qp *qp, struct wqe *wqe);
void retry_after_rnr(struct qp *qp, struct wqe *wqe, uint32_t timer);

/* responder.c */

void responder_receive(struct link *link, const struct packet *packet);
/* Gives up the message under way. Its receive completes as flushed, if flush is set. */
void responder_abandon(struct qp *qp, bool flush);

/* response.c */

/* The acknowledgement leaves with the next respond_flush, which follows each batch of input. */
void respond_ack(struct link *link, const struct packet *request);
void respond_flush(void);
void respond_nak(struct link *link, const struct packet *request, enum nak nak, uint32_t rnr_timer);
void respond_atomic(struct link *link, const struct packet *request, uint64_t before);
void respond_status(struct link *link, const struct packet *srd, enum ibv_wc_status status);
void respond_read(struct link *link, const struct packet *request, const struct pd *pd);

/* datagram.c */

void datagrams_start(void);
/* Checks a send, and copies out its at most MAX_MTU bytes. */
enum ibv_wc_status datagram_gather(const struct qp *qp, const struct wqe *wqe, void *payload);
/* The QP of that type that takes the packet, or NULL. */
struct qp *datagram_destination(const struct packet *packet, enum ibv_qp_type type);
void datagram_run(struct qp *qp);
void datagram_receive(struct link *link, const struct packet *packet);
void datagrams_run_timers(uint64_t now);
/* Sends those that a fault holds back. */
void datagrams_release_all(void);

/* srd.c */

void srd_start(void);
void srd_run(struct qp *qp);
void srd_receive(struct link *link, const struct packet *packet);
void srd_run_timers(struct qp *qp, uint64_t now);
/* Puts all sends back in the send queue, to be flushed or dropped. */
void srd_recall(struct qp *qp);
/* Needs no lock. It may err towards true. */
bool srd_holds_any(void);
/* The program has stopped posting, so nothing will overtake what is held back. */
void srd_release_all(void);

/* efa.c */

void efa_install(struct verbs_context *verbs);
bool efa_takes_send(const struct qp *qp, uint32_t flags);

#endif
