/* Receive queues, of a QP or shared. Entries are allocated as they are first needed. */
#include "objects.h"

/* What the adapter makes of a length of 0. */
#define MLX4_EMPTY_SEGMENT (1u << 31)

static inline int add(struct receive_queue *queue, const struct ibv_recv_wr *wr)
{
	if (wr->num_sge < 0 || (uint32_t)wr->num_sge > queue->max_sge)
		return sib.profile.driver == SIB_MLX4 && !queue->srq ? ENOMEM : EINVAL;
	if (queue->count >= queue->max_wr)
		return ENOMEM;
	struct rqe *rqe = queue->spare;
	if (rqe)
		queue->spare = rqe->next;
	else if (!(rqe = malloc(sizeof(*rqe) + queue->max_sge * sizeof(struct ibv_sge))))
		return ENOMEM;
	*rqe = (struct rqe){.wr_id = wr->wr_id, .sge_count = wr->num_sge};
	for (int i = 0; i < wr->num_sge; i++) {
		rqe->sges[i] = wr->sg_list[i];
		if (!rqe->sges[i].length && sib.profile.driver == SIB_MLX4)
			rqe->sges[i].length = MLX4_EMPTY_SEGMENT;
		rqe->length += rqe->sges[i].length;
	}
	*(queue->count++ ? &queue->last->next : &queue->first) = rqe;
	queue->last = rqe;
	return 0;
}

/* A NULL queue refuses the first request. */
static inline int add_all(struct receive_queue *queue, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	for (; wr; wr = wr->next) {
		int error = queue ? add(queue, wr) : EINVAL;

		if (error) {
			*bad = wr;
			return error;
		}
	}
	return 0;
}

static bool takes_receives(const struct qp *qp)
{
	if (!qp->recv_cq || qp->srq)
		return false;
	if (qp->attr.qp_state == IBV_QPS_RESET)
		return sib.profile.driver == SIB_MLX4;
	return qp->attr.qp_state != IBV_QPS_ERR || sib.profile.driver != SIB_EFA;
}

int post_recv(struct ibv_qp *handle, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	sib_lock();
	struct qp *qp = qp_of(handle);
	if (!qp || !takes_receives(qp))
		return finish_post(add_all(NULL, wr, bad));
	/* A message that came before any receive has found none, however late the device looks at it. */
	if ((qp->type != IBV_QPT_RC || sib.profile.driver == SIB_IWARP) && !qp->receives.count)
		links_settle();
	int error = add_all(&qp->receives, wr, bad);
	if (qp->attr.qp_state == IBV_QPS_ERR)
		doorbell_ring(qp);
	return finish_post(error);
}

int post_srq_recv(struct ibv_srq *handle, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	sib_lock();
	struct srq *srq = srq_of(handle);
	return finish_post(add_all(srq ? &srq->queue : NULL, wr, bad));
}

struct rqe *receive_take(struct receive_queue *queue)
{
	struct rqe *rqe = queue->first;
	struct srq *srq = queue->srq;

	if (!rqe)
		return NULL;
	queue->first = rqe->next;
	queue->count--;
	if (srq && queue->count < srq->limit) {
		srq->limit = 0;
		raise_event(&srq->object, IBV_EVENT_SRQ_LIMIT_REACHED);
	}
	return rqe;
}

void receive_put_back(struct receive_queue *queue, struct rqe *rqe)
{
	rqe->next = queue->first;
	queue->first = rqe;
	if (!queue->count++)
		queue->last = rqe;
}

struct ibv_wc wc_of(const struct packet *packet)
{
	return (struct ibv_wc){
		.opcode = IBV_WC_RECV,
		.byte_len = packet->length,
		.imm_data = packet->immediate,
		.src_qp = packet->source_qpn,
		.wc_flags = (packet->flags & PACKET_IMMEDIATE ? IBV_WC_WITH_IMM : 0) |
			    (packet->flags & PACKET_GRH ? IBV_WC_GRH : 0),
		.slid = sib.profile.ethernet ? 0 : packet->source_lid,
		.sl = packet->sl,
	};
}

void receive_complete(struct qp *qp, struct receive_queue *queue, struct rqe *rqe, const struct ibv_wc *wc,
		      bool solicited)
{
	struct cqe cqe = {.wc = *wc};

	cqe.wc.wr_id = rqe->wr_id;
	cqe.wc.qp_num = qp->number;
	rqe->next = queue->spare;
	queue->spare = rqe;
	cq_add(qp->xrcd ? queue->srq->cq : qp->recv_cq, qp, &cqe, solicited);
}

void receive_fail(struct qp *qp, struct receive_queue *queue, struct rqe *rqe, enum ibv_wc_status status)
{
	receive_complete(qp, queue, rqe, &(struct ibv_wc){.status = status, .opcode = IBV_WC_RECV}, false);
}

void receive_flush(struct qp *qp)
{
	for (struct rqe *rqe; (rqe = receive_take(&qp->receives));)
		receive_fail(qp, &qp->receives, rqe, IBV_WC_WR_FLUSH_ERR);
}

static void free_chain(struct rqe *rqe)
{
	for (struct rqe *next; rqe; rqe = next) {
		next = rqe->next;
		free(rqe);
	}
}

void receive_clear(struct receive_queue *queue)
{
	free_chain(queue->first);
	free_chain(queue->spare);
	queue->first = queue->last = queue->spare = NULL;
	queue->count = 0;
}
