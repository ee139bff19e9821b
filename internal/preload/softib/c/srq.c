/* Shared receive queues, plain and XRC. */
#include "objects.h"

#define XRC_ATTRIBUTES (IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ)

static bool is_xrc(const struct ibv_srq_init_attr_ex *attr)
{
	return attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE && attr->srq_type == IBV_SRQT_XRC;
}

static int check(struct context *context, const struct ibv_srq_init_attr_ex *attr)
{
	if (!sib.profile.max_srq ||
	    attr->comp_mask & ~(IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | XRC_ATTRIBUTES) ||
	    (attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE && attr->srq_type > IBV_SRQT_XRC))
		return EOPNOTSUPP;
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !belongs(pd_of(attr->pd), context))
		return EINVAL;
	if (!attr->attr.max_wr || attr->attr.max_wr > sib.profile.max_srq_wr ||
	    attr->attr.max_sge > sib.profile.max_sge)
		return EINVAL;
	if (is_xrc(attr) && ((attr->comp_mask & XRC_ATTRIBUTES) != XRC_ATTRIBUTES ||
			     !belongs(xrcd_of(attr->xrcd), context) || !belongs(cq_of(attr->cq), context)))
		return EINVAL;
	return 0;
}

static void count_uses(struct srq *srq, int change)
{
	object_use(srq->queue.pd, change);
	object_use(srq->xrcd, change);
	object_use(srq->cq, change);
}

struct ibv_srq *create_srq_ex(struct ibv_context *handle, struct ibv_srq_init_attr_ex *attr)
{
	sib_lock();
	struct context *context = context_of(handle);
	int error = check(context, attr);
	if (error)
		return sib_unlock_made(NULL, error);
	struct ibv_srq_attr sized = {.max_wr = attr->attr.max_wr, .max_sge = MAX(attr->attr.max_sge, 1)};
	struct srq *srq = object_new_pinned(KIND_SRQ, sizeof(*srq), context, 0, size_srq(&sized), &error);
	if (!srq)
		return sib_unlock_made(NULL, error);
	if (is_xrc(attr)) {
		srq->xrcd = xrcd_of(attr->xrcd);
		srq->cq = cq_of(attr->cq);
		if (!(srq->number = number_take(&srq->object))) {
			object_free(&srq->object);
			return sib_unlock_made(NULL, ENOMEM);
		}
	}
	attr->attr.max_wr = sized.max_wr;
	attr->attr.max_sge = sized.max_sge;
	srq->verbs = (struct ibv_srq){.context = handle, .srq_context = attr->srq_context, .pd = attr->pd};
	srq->queue = (struct receive_queue){
		.max_wr = attr->attr.max_wr,
		.max_sge = attr->attr.max_sge,
		.pd = pd_of(attr->pd),
		.srq = srq,
	};
	count_uses(srq, 1);
	return sib_unlock_made(&srq->verbs, 0);
}

SIB_EXPORT struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct ibv_srq_init_attr_ex extended = {
		.srq_context = attr->srq_context,
		.attr = attr->attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_srq *srq = create_srq_ex(pd ? pd->context : NULL, &extended);

	attr->attr = extended.attr;
	return srq;
}

SIB_EXPORT int ibv_modify_srq(struct ibv_srq *handle, struct ibv_srq_attr *attr, int mask)
{
	sib_lock();
	struct srq *srq = srq_of(handle);
	if (!srq || mask & ~(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT) || (mask & IBV_SRQ_MAX_WR && is_mellanox()))
		return sib_unlock_with(EINVAL);
	links_settle();
	uint32_t max_wr = mask & IBV_SRQ_MAX_WR ? attr->max_wr : srq->queue.max_wr;
	uint32_t limit = mask & IBV_SRQ_LIMIT ? attr->srq_limit : srq->limit;

	if (!max_wr || (mask & IBV_SRQ_MAX_WR && max_wr > sib.profile.max_srq_wr) ||
	    max_wr < srq->queue.count || limit > max_wr)
		return sib_unlock_with(EINVAL);
	srq->queue.max_wr = max_wr;
	srq->limit = limit;
	return sib_unlock_with(0);
}

SIB_EXPORT int ibv_query_srq(struct ibv_srq *handle, struct ibv_srq_attr *attr)
{
	sib_lock();
	struct srq *srq = srq_of(handle);
	if (srq)
		*attr = (struct ibv_srq_attr){srq->queue.max_wr, srq->queue.max_sge, srq->limit};
	return sib_unlock_with(srq ? 0 : EINVAL);
}

int get_srq_num(struct ibv_srq *handle, uint32_t *number)
{
	struct srq *srq = srq_of(handle);

	if (!srq || !srq->xrcd)
		return errno = srq ? EOPNOTSUPP : EINVAL;
	*number = srq->number;
	return 0;
}

void srq_destroy(struct object *object)
{
	struct srq *srq = container_of(object, struct srq, object);

	if (srq->xrcd)
		number_release(srq->number);
	event_queue_purge(&object->context->events, object);
	receive_clear(&srq->queue);
	count_uses(srq, -1);
	object_free(object);
}

SIB_EXPORT int ibv_destroy_srq(struct ibv_srq *handle)
{
	sib_lock();
	return sib_unlock_with(object_destroy(srq_of(handle), srq_destroy));
}
