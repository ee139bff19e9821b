/* The verbs objects, and the functions that the device's files share. */
#ifndef SOFTIB_OBJECTS_H
#define SOFTIB_OBJECTS_H

#include "headers.h"
#include "link.h"

#define PORT_NUMBER 1
#define PKEYS (sib.profile.driver == SIB_EFA ? 1 : 3)

/* In the order in which a closing context destroys what was left. */
enum kind {
	KIND_QP,
	KIND_SRQ,
	KIND_AH,
	KIND_MR,
	KIND_CQ,
	KIND_CHANNEL,
	KIND_XRCD,
	KIND_PD,
	KIND_CONTEXT,
	KINDS,
};

/* The first member of every object. */
struct object {
	uint32_t tag;	  /* its kind and the process's generation; 0 once destroyed */
	uint32_t users;	  /* objects that depend on it */
	uint32_t unacked; /* events that the program took and has not acknowledged */
	uint64_t pages;	  /* that count against the locked-memory limit */
	struct context *context;
	struct list node;
};

/* Events behind a descriptor that is readable exactly while there are some. */
struct event_queue {
	struct list events;
	int fd;
	unsigned readers;
	bool signalled;
};

struct context {
	struct object object;
	struct list objects[KIND_CONTEXT];
	struct event_queue events;
	bool has_made_ud_qp;
	struct verbs_context verbs;
};

struct pd {
	struct object object;
	struct ibv_pd verbs;
};

struct mr {
	struct object object;
	struct ibv_mr verbs;
	struct pd *pd;
	unsigned char *memory;
	uint64_t iova, length;
	uint32_t key, access;
};

/* An address vector, resolved. */
struct address {
	uint16_t lid; /* 0 if it leads nowhere */
	uint8_t sl, hop_limit;
	uint32_t flow;
	bool global;
};

struct ah {
	struct object object;
	struct ibv_ah verbs;
	struct pd *pd;
	struct address address;
};

struct channel {
	struct object object;
	struct ibv_comp_channel verbs;
	struct event_queue events;
};

struct cqe {
	struct ibv_wc wc;
	struct qp *sender; /* polling this frees the sender's queue up to sends_done */
	uint32_t sends_done;
};

struct cq {
	struct object object;
	struct ibv_cq verbs;
	struct channel *channel;
	struct cqe *entries; /* a ring that grows on demand */
	uint32_t allocated, first, count, limit;
	enum {
		ARMED_NOT,
		ARMED_SOLICITED,
		ARMED_ANY,
	} armed;
	bool overrun;
};

/* A posted receive. */
struct rqe {
	struct rqe *next;
	uint64_t wr_id, length;
	int sge_count;
	struct ibv_sge sges[];
};

struct receive_queue {
	struct rqe *first, *last, *spare;
	uint32_t count, max_wr, max_sge;
	struct pd *pd;
	struct srq *srq; /* that holds this queue, if one does */
};

struct xrcd {
	struct object object;
	struct ibv_xrcd verbs;
	dev_t device; /* of the file that names the domain */
	ino_t inode;  /* 0 for a domain with no name */
};

struct srq {
	struct object object;
	struct ibv_srq verbs;
	struct receive_queue queue;
	uint32_t limit;
	/* For XRC: */
	struct xrcd *xrcd;
	struct cq *cq;
	uint32_t number;
};

#include "qp.h"

/* handle.c */

/* Returns a zeroed object, or NULL at the device's limit. A context has no owner. */
void *object_new(enum kind kind, size_t size, struct context *owner);
/* object_new, with that memory pinned. Sets error if it returns NULL. */
void *object_new_pinned(enum kind kind, size_t size, struct context *owner, uintptr_t start, uint64_t bytes,
			int *error);
void object_free(struct object *object);
void objects_forget(void);
/* Destroys an object, or NULL, as a verb does: EINVAL if it is dead, and EBUSY if it is in use. */
int object_destroy(void *object, void (*destroy)(struct object *object));

static inline uint32_t tag_of(enum kind kind)
{
	return sib.generation * 16 + kind + 1;
}

static inline void *object_if(struct object *object, enum kind kind)
{
	return object && sib_load(&object->tag) == tag_of(kind) ? object : NULL;
}

/* These return the object behind a handle, or NULL if it is NULL or dead. They need no lock. */
#define OBJECT_OF(handle, type, field, kind)                                                                 \
	((type *)object_if((handle) ? &container_of(handle, type, field)->object : NULL, kind))
#define context_of(handle) OBJECT_OF(handle, struct context, verbs.context, KIND_CONTEXT)
#define pd_of(handle) OBJECT_OF(handle, struct pd, verbs, KIND_PD)
#define mr_of(handle) OBJECT_OF(handle, struct mr, verbs, KIND_MR)
#define ah_of(handle) OBJECT_OF(handle, struct ah, verbs, KIND_AH)
#define channel_of(handle) OBJECT_OF(handle, struct channel, verbs, KIND_CHANNEL)
#define cq_of(handle) OBJECT_OF(handle, struct cq, verbs, KIND_CQ)
#define srq_of(handle) OBJECT_OF(handle, struct srq, verbs, KIND_SRQ)
#define xrcd_of(handle) OBJECT_OF(handle, struct xrcd, verbs, KIND_XRCD)
#define qp_of(handle) OBJECT_OF(handle, struct qp, verbs.qp_base, KIND_QP)

/* These two take any object, or NULL. */
static inline bool belongs(const void *object, const struct context *context)
{
	return object && ((const struct object *)object)->context == context;
}

static inline void object_use(void *object, int change)
{
	if (object)
		((struct object *)object)->users += change;
}

static inline struct ibv_context *verbs_of(const struct object *object)
{
	return &object->context->verbs.context;
}

/* Each destroys an object that nothing depends on. */
void qp_destroy(struct object *object);
void srq_destroy(struct object *object);
void ah_destroy(struct object *object);
void mr_destroy(struct object *object);
void cq_destroy(struct object *object);
void channel_destroy(struct object *object);

/* pin.c */

/* Charges the object for that memory, in place of what it had. Returns an errno. */
int pin(struct object *object, uintptr_t start, uint64_t bytes);
void unpin(struct object *object);
void pins_forget(void);

/* sizes.c: each rounds up the depths, and returns the bytes to pin */

uint64_t size_qp(struct ibv_qp_cap *cap, const struct ibv_qp_init_attr_ex *attr);
uint64_t size_cq(int *depth);
uint64_t size_srq(struct ibv_srq_attr *attr);

static inline bool is_mellanox(void)
{
	return sib.profile.driver == SIB_MLX4 || sib.profile.driver == SIB_MLX5;
}

/* events.c */

int event_queue_open(struct event_queue *queue);
void event_queue_close(struct event_queue *queue);
/* Drops the events about an object. */
void event_queue_purge(struct event_queue *queue, const struct object *object);
void raise_event(struct object *object, enum ibv_event_type type);
void raise_port_event(struct context *context, enum ibv_event_type type);
void raise_completion_event(struct cq *cq);

/* query.c: the first two are verbs */

int query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
		    struct ibv_device_attr_ex *attr, size_t size);
int query_port_ex(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t size);
unsigned int device_capabilities(void);
enum ibv_mtu port_mtu(void);
/* The caller's header may know a shorter or a longer struct than ours. */
void copy_out(void *to, size_t size, const void *from, size_t known);

static inline uint32_t mtu_bytes(enum ibv_mtu mtu)
{
	return 128u << mtu;
}

/* address.c */

__be64 guid_of(uint16_t lid);
union ibv_gid gid_of(uint16_t lid);
int address_resolve(struct address *address, const struct ibv_ah_attr *attr);

/* undefined.c */

#define UNDEFINED_BYTE 0x6b
/* The completion as a program gets it: only the fields that verbs defines for it are kept. */
struct ibv_wc wc_poisoned(const struct ibv_wc *wc, enum ibv_qp_type type);

/* memory.c */

/* The memory behind a remote key, or NULL unless the domain, the bounds and the rights all agree. */
unsigned char *memory_remote(const struct pd *pd, uint32_t rkey, uint64_t address, uint64_t length,
			     uint32_t access);
bool memory_check(const struct pd *pd, const struct ibv_sge *sges, int count, uint32_t access);
/* These copy size bytes at an offset of a list that is long enough. False if a key does not allow it. */
bool memory_gather(const struct pd *pd, const struct ibv_sge *sges, uint64_t offset, void *to, uint32_t size);
bool memory_scatter(const struct pd *pd, const struct ibv_sge *sges, uint64_t offset, const void *from,
		    uint32_t size);
void keys_forget(void);

/* cq.c: the first two are verbs */

int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *wc);
int req_notify_cq(struct ibv_cq *cq, int solicited_only);
/* An overrun loses the completion and fails the QP. */
void cq_add(struct cq *cq, struct qp *qp, const struct cqe *cqe, bool solicited);
void cq_purge(struct cq *cq, uint32_t qp_number);

/* receive.c: the first two are verbs */

int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
struct rqe *receive_take(struct receive_queue *queue);
void receive_put_back(struct receive_queue *queue, struct rqe *rqe);
/* The successful completion of the receive that a message fills. */
struct ibv_wc wc_of(const struct packet *packet);
/* Takes back the receive. wc needs no wr_id and no qp_num. */
void receive_complete(struct qp *qp, struct receive_queue *queue, struct rqe *rqe, const struct ibv_wc *wc,
		      bool solicited);
void receive_fail(struct qp *qp, struct receive_queue *queue, struct rqe *rqe, enum ibv_wc_status status);
void receive_flush(struct qp *qp);
void receive_clear(struct receive_queue *queue);

/* srq.c and xrc.c: all but the last are verbs */

struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr);
int get_srq_num(struct ibv_srq *srq, uint32_t *number);
struct ibv_xrcd *open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr);
int close_xrcd(struct ibv_xrcd *xrcd);
bool xrcd_same(const struct xrcd *a, const struct xrcd *b);

/* fault.c */

/* Random bits that depend on the fabric's seed, a stream and a place in it, and on nothing else. */
uint64_t seeded_draw(uint32_t stream, uint64_t place);
/* The fault that acts on a message to that rank, or NULL. It has begun any outage. */
const struct sib_fault *fault_pick(enum sib_traffic traffic, int rank);
/* sib_unlock_with, for a post. */
int finish_post(int error);
void trace_datagram(struct sib_trace_record *record, const struct packet *header, const void *payload);

#endif
