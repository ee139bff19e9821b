/* The ibv_wr_ calls. The QP's own mutex guards the batch, so the program may call other verbs meanwhile. */
#include "objects.h"

#if HAS_WR_CALLS
static struct qp *qp_behind(struct ibv_qp_ex *verbs)
{
	return container_of(verbs, struct qp, verbs);
}

static void note(struct qp *qp, int error)
{
	if (!qp->batch.error)
		qp->batch.error = error;
}

static void check_last_is_whole(struct qp *qp)
{
	const struct batch *batch = &qp->batch;
	bool needs_destination = is_datagram(qp->type) || qp->type == IBV_QPT_XRC_SEND;

	if (batch->last && (!batch->has_data || (needs_destination && !batch->has_destination)))
		note(qp, EINVAL);
}

/* Returns NULL once the batch has failed. */
static struct wqe *begin(struct ibv_qp_ex *verbs, enum ibv_wr_opcode opcode, uint32_t key, uint64_t address)
{
	struct qp *qp = qp_behind(verbs);
	struct batch *batch = &qp->batch;
	struct wqe *wqe = NULL;

	check_last_is_whole(qp);
	note(qp, qp->send_ops & 1 << opcode ? 0 : EINVAL);
	if (batch->error)
		return NULL;
	sib_lock();
	batch->error = wqe_new(qp, opcode, batch->count, &wqe);
	sib_unlock();
	if (batch->error)
		return NULL;
	wqe->wr_id = verbs->wr_id;
	wqe->flags = verbs->wr_flags & ~IBV_SEND_INLINE;
	wqe->key = key;
	wqe->remote_address = address;
	*(batch->count++ ? &batch->last->next : &batch->first) = wqe;
	batch->last = wqe;
	batch->has_data = batch->has_destination = false;
	return wqe;
}

static void set_immediate(struct wqe *wqe, __be32 immediate)
{
	if (wqe)
		wqe->immediate = immediate;
}

static void set_operands(struct wqe *wqe, uint64_t compare_or_add, uint64_t swap)
{
	if (wqe)
		wqe->operands = (struct operands){compare_or_add, swap};
}

static void wr_send(struct ibv_qp_ex *verbs)
{
	begin(verbs, IBV_WR_SEND, 0, 0);
}

static void wr_send_imm(struct ibv_qp_ex *verbs, __be32 immediate)
{
	set_immediate(begin(verbs, IBV_WR_SEND_WITH_IMM, 0, 0), immediate);
}

static void wr_rdma_write(struct ibv_qp_ex *verbs, uint32_t key, uint64_t address)
{
	begin(verbs, IBV_WR_RDMA_WRITE, key, address);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *verbs, uint32_t key, uint64_t address, __be32 immediate)
{
	set_immediate(begin(verbs, IBV_WR_RDMA_WRITE_WITH_IMM, key, address), immediate);
}

static void wr_rdma_read(struct ibv_qp_ex *verbs, uint32_t key, uint64_t address)
{
	begin(verbs, IBV_WR_RDMA_READ, key, address);
}

static void wr_compare_swap(struct ibv_qp_ex *verbs, uint32_t key, uint64_t address, uint64_t compare,
			    uint64_t swap)
{
	set_operands(begin(verbs, IBV_WR_ATOMIC_CMP_AND_SWP, key, address), compare, swap);
}

static void wr_fetch_add(struct ibv_qp_ex *verbs, uint32_t key, uint64_t address, uint64_t add)
{
	set_operands(begin(verbs, IBV_WR_ATOMIC_FETCH_AND_ADD, key, address), add, 0);
}

/* Each request takes each kind of setter once. */
static bool may_set(struct qp *qp, bool *done, bool applies)
{
	note(qp, qp->batch.last && !*done && applies ? 0 : EINVAL);
	*done = true;
	return !qp->batch.error;
}

static void wr_set_sge_list(struct ibv_qp_ex *verbs, size_t count, const struct ibv_sge *sges)
{
	struct qp *qp = qp_behind(verbs);

	if (may_set(qp, &qp->batch.has_data, true))
		note(qp, wqe_set_sges(qp, qp->batch.last, sges, count));
}

static void wr_set_sge(struct ibv_qp_ex *verbs, uint32_t key, uint64_t address, uint32_t length)
{
	wr_set_sge_list(verbs, 1, &(struct ibv_sge){.addr = address, .length = length, .lkey = key});
}

static void wr_set_inline_data_list(struct ibv_qp_ex *verbs, size_t count, const struct ibv_data_buf *buffers)
{
	struct qp *qp = qp_behind(verbs);

	if (!may_set(qp, &qp->batch.has_data, true))
		return;
	for (size_t i = 0; i < count; i++)
		note(qp, wqe_add_inline(qp, qp->batch.last, buffers[i].addr, buffers[i].length));
}

static void wr_set_inline_data(struct ibv_qp_ex *verbs, void *data, size_t length)
{
	wr_set_inline_data_list(verbs, 1, &(struct ibv_data_buf){.addr = data, .length = length});
}

static void wr_set_ud_addr(struct ibv_qp_ex *verbs, struct ibv_ah *ah, uint32_t number, uint32_t qkey)
{
	struct qp *qp = qp_behind(verbs);

	if (!may_set(qp, &qp->batch.has_destination, is_datagram(qp->type)))
		return;
	sib_lock();
	note(qp, wqe_set_destination(qp, qp->batch.last, ah, number, qkey));
	sib_unlock();
}

static void wr_set_xrc_srqn(struct ibv_qp_ex *verbs, uint32_t number)
{
	struct qp *qp = qp_behind(verbs);

	if (may_set(qp, &qp->batch.has_destination, qp->type == IBV_QPT_XRC_SEND))
		qp->batch.last->number = number;
}

static void wr_start(struct ibv_qp_ex *verbs)
{
	pthread_mutex_lock(&verbs->qp_base.mutex);
	note(qp_behind(verbs), qp_of(&verbs->qp_base) ? 0 : EINVAL);
}

static void empty_batch(struct qp *qp, void (*take)(struct qp *qp, struct wqe *wqe))
{
	for (struct wqe *wqe = qp->batch.first, *next; wqe; wqe = next) {
		next = wqe->next;
		take(qp, wqe);
	}
	qp->batch = (struct batch){0};
}

static int wr_complete(struct ibv_qp_ex *verbs)
{
	struct qp *qp = qp_behind(verbs);

	check_last_is_whole(qp);
	sib_lock();
	note(qp, qp->batch.count && qp->attr.qp_state < IBV_QPS_RTS ? EINVAL : 0); /* reset meanwhile */
	int error = qp->batch.error;
	empty_batch(qp, error ? wqe_free : send_enqueue);
	if (!error)
		doorbell_ring(qp);
	pthread_mutex_unlock(&verbs->qp_base.mutex);
	return finish_post(error);
}

static void wr_abort(struct ibv_qp_ex *verbs)
{
	sib_lock();
	empty_batch(qp_behind(verbs), wqe_free);
	sib_unlock();
	pthread_mutex_unlock(&verbs->qp_base.mutex);
}

/* The builders that stay NULL belong to operations with which no QP can be created. */
void batch_install(struct ibv_qp_ex *verbs)
{
	verbs->wr_start = wr_start;
	verbs->wr_complete = wr_complete;
	verbs->wr_abort = wr_abort;
	verbs->wr_send = wr_send;
	verbs->wr_send_imm = wr_send_imm;
	verbs->wr_rdma_write = wr_rdma_write;
	verbs->wr_rdma_write_imm = wr_rdma_write_imm;
	verbs->wr_rdma_read = wr_rdma_read;
	verbs->wr_atomic_cmp_swp = wr_compare_swap;
	verbs->wr_atomic_fetch_add = wr_fetch_add;
	verbs->wr_set_sge = wr_set_sge;
	verbs->wr_set_sge_list = wr_set_sge_list;
	verbs->wr_set_inline_data = wr_set_inline_data;
	verbs->wr_set_inline_data_list = wr_set_inline_data_list;
	verbs->wr_set_ud_addr = wr_set_ud_addr;
	verbs->wr_set_xrc_srqn = wr_set_xrc_srqn;
}

SIB_EXPORT struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *handle)
{
	struct qp *qp = qp_of(handle);

	return qp && qp->extended ? &qp->verbs : NULL;
}
#endif
