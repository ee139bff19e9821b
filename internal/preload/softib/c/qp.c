/* Making, failing, resetting and destroying queue pairs. */
#include "objects.h"

#define KNOWN_ATTRIBUTES                                                                                     \
	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD | IBV_QP_INIT_ATTR_CREATE_FLAGS | ATTR_SEND_OPS)

static int check_type(enum ibv_qp_type type, bool by_libefa)
{
	enum sib_driver driver = sib.profile.driver;

	switch (type) {
	case IBV_QPT_RC:
		return driver == SIB_EFA ? EOPNOTSUPP : 0;
	case IBV_QPT_UD:
		return driver == SIB_IWARP ? EOPNOTSUPP : 0;
	case IBV_QPT_UC:
	case IBV_QPT_XRC_SEND:
	case IBV_QPT_XRC_RECV:
		return driver == SIB_EFA || driver == SIB_IWARP ? EOPNOTSUPP : 0;
	case QPT_SRD:
		return by_libefa ? 0 : EOPNOTSUPP;
	case IBV_QPT_RAW_PACKET:
		return EOPNOTSUPP;
	default:
		return EINVAL;
	}
}

static int check_support(const struct ibv_qp_init_attr_ex *attr, bool by_libefa)
{
	enum ibv_qp_type type = attr->qp_type;
	int error = check_type(type, by_libefa);

	if (error)
		return error;
	if (attr->comp_mask & ~KNOWN_ATTRIBUTES ||
	    (attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS && attr->create_flags))
		return EOPNOTSUPP;
	if (!(attr->comp_mask & ATTR_SEND_OPS))
		return 0;
	bool has_wr_calls = HAS_WR_CALLS && sib.profile.driver != SIB_MLX4 && sib.profile.driver != SIB_IWARP;
	return has_wr_calls && !(send_ops_of(attr) & ~opcodes_of(type)) ? 0 : EOPNOTSUPP;
}

/* Fills in the objects and the capacities that the type of QP uses. */
static int plan_qp(struct qp *plan, struct context *context, const struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp_cap *cap = &plan->attr.cap;

	if (attr->qp_type == IBV_QPT_XRC_RECV) {
		plan->xrcd = attr->comp_mask & IBV_QP_INIT_ATTR_XRCD ? xrcd_of(attr->xrcd) : NULL;
		return belongs(plan->xrcd, context) ? 0 : EINVAL;
	}
	plan->pd = attr->comp_mask & IBV_QP_INIT_ATTR_PD ? pd_of(attr->pd) : NULL;
	plan->send_cq = cq_of(attr->send_cq);
	if (!belongs(plan->pd, context) || !belongs(plan->send_cq, context))
		return EINVAL;
	*cap = attr->cap;
	if (attr->qp_type != IBV_QPT_XRC_SEND) {
		plan->recv_cq = cq_of(attr->recv_cq);
		plan->srq = srq_of(attr->srq);
		if (!belongs(plan->recv_cq, context) ||
		    (attr->srq && (!belongs(plan->srq, context) || plan->srq->xrcd)))
			return EINVAL;
	}
	if (!plan->recv_cq || plan->srq)
		cap->max_recv_wr = cap->max_recv_sge = 0;
	if (MAX(cap->max_send_wr, cap->max_recv_wr) > sib.profile.max_qp_wr ||
	    MAX(cap->max_send_sge, cap->max_recv_sge) > sib.profile.max_sge ||
	    cap->max_inline_data > sib.profile.max_inline)
		return EINVAL;
	return 0;
}

static void count_uses(struct qp *qp, int change)
{
	object_use(qp->pd, change);
	object_use(qp->send_cq, change);
	object_use(qp->recv_cq, change);
	object_use(qp->srq, change);
	object_use(qp->xrcd, change);
}

static void set_up(struct qp *qp, const struct ibv_qp_init_attr_ex *attr)
{
	qp->type = attr->qp_type;
	qp->signal_all = attr->sq_sig_all;
	qp->receives = (struct receive_queue){
		.max_wr = qp->attr.cap.max_recv_wr,
		.max_sge = qp->attr.cap.max_recv_sge,
		.pd = qp->pd,
	};
	qp->verbs.qp_base = (struct ibv_qp){
		.context = verbs_of(&qp->object),
		.qp_context = attr->qp_context,
		.pd = qp->pd ? attr->pd : NULL,
		.send_cq = qp->send_cq ? attr->send_cq : NULL,
		.recv_cq = qp->recv_cq ? attr->recv_cq : NULL,
		.srq = qp->srq ? attr->srq : NULL,
		.handle = qp->number,
		.qp_num = qp->number,
		.state = IBV_QPS_RESET,
		.qp_type = qp->type,
	};
	if (attr->comp_mask & ATTR_SEND_OPS) {
		qp->extended = true;
		qp->send_ops = send_ops_of(attr);
		if (HAS_WR_CALLS)
			batch_install(&qp->verbs);
	}
	if (qp->type == IBV_QPT_UD) {
		qp->first_ud = !qp->object.context->has_made_ud_qp;
		qp->object.context->has_made_ud_qp = true;
	}
	list_init(&qp->srd.held);
	list_init(&qp->srd.waiting);
	list_init(&qp->srd.flying);
	count_uses(qp, 1);
}

struct ibv_qp *qp_create(struct ibv_context *handle, struct ibv_qp_init_attr_ex *attr, bool by_libefa)
{
	struct qp plan = {0};

	sib_lock();
	struct context *context = context_of(handle);
	int error = check_support(attr, by_libefa);
	if (error || (error = plan_qp(&plan, context, attr)))
		return sib_unlock_made(NULL, error);
	struct qp *qp =
		object_new_pinned(KIND_QP, sizeof(*qp), context, 0, size_qp(&plan.attr.cap, attr), &error);
	if (!qp)
		return sib_unlock_made(NULL, error);
	if (!(plan.number = number_take(&qp->object))) {
		object_free(&qp->object);
		return sib_unlock_made(NULL, ENOMEM);
	}
	plan.object = qp->object;
	*qp = plan;
	set_up(qp, attr);
	attr->cap = qp->attr.cap;
	return sib_unlock_made(&qp->verbs.qp_base, 0);
}

struct ibv_qp *qp_create_plain(struct ibv_pd *pd, struct ibv_qp_init_attr *attr, bool by_libefa)
{
	struct ibv_qp_init_attr_ex extended = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type,
		.sq_sig_all = attr->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *qp = qp_create(pd ? pd->context : NULL, &extended, by_libefa);

	attr->cap = extended.cap;
	return qp;
}

struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	return qp_create(context, attr, false);
}

SIB_EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	return qp_create_plain(pd, attr, false);
}

SIB_EXPORT int ibv_query_qp(struct ibv_qp *handle, struct ibv_qp_attr *attr, int mask,
			    struct ibv_qp_init_attr *init)
{
	sib_lock();
	struct qp *qp = qp_of(handle);
	if (!qp)
		return sib_unlock_with(EINVAL);
	links_settle();
	*attr = qp->attr; /* The mask is the least that the caller wants. */
	if (mask & IBV_QP_STATE)
		sib_store(&handle->state, attr->qp_state);
	*init = (struct ibv_qp_init_attr){
		.qp_context = handle->qp_context,
		.send_cq = handle->send_cq,
		.recv_cq = handle->recv_cq,
		.srq = handle->srq,
		.cap = qp->attr.cap,
		.qp_type = qp->type,
		.sq_sig_all = qp->signal_all,
	};
	return sib_unlock_with(0);
}

void qp_set_state(struct qp *qp, enum ibv_qp_state state)
{
	qp->attr.qp_state = qp->attr.cur_qp_state = state;
	if (!sib.profile.stale_state)
		sib_store(&qp->verbs.qp_base.state, state);
}

void sib_qp_accepts(struct ibv_qp *handle)
{
	sib_lock();
	struct qp *qp = qp_of(handle);
	if (qp)
		qp->requester.muted = sib.profile.driver == SIB_IWARP;
	sib_unlock();
}

void qp_fail(struct qp *qp)
{
	if (qp->attr.qp_state == IBV_QPS_ERR)
		return;
	qp_set_state(qp, IBV_QPS_ERR);
	qp->attr.sq_draining = 0;
	requester_rewind(qp);
	send_flush(qp);
	responder_abandon(qp, true);
	receive_flush(qp);
	if (qp->srq)
		raise_event(&qp->object, IBV_EVENT_QP_LAST_WQE_REACHED);
}

void qp_reset(struct qp *qp)
{
	requester_rewind(qp);
	responder_abandon(qp, false);
	list_remove(&qp->requester.timer_node);
	qp->requester = (struct requester){.epoch = qp->requester.epoch};
	qp->responder = (struct responder){0};
	send_clear(qp);
	receive_clear(&qp->receives);
	cq_purge(qp->send_cq, qp->number);
	cq_purge(qp->recv_cq, qp->number);
	qp->attr = (struct ibv_qp_attr){.cap = qp->attr.cap};
	qp->overrun = qp->was_ready = false;
	list_remove(&qp->doorbell.node);
	qp_set_state(qp, IBV_QPS_RESET);
}

void qp_destroy(struct object *object)
{
	struct qp *qp = container_of(object, struct qp, object);

	links_settle();
	requester_spill(qp);
	qp_reset(qp);
	number_release(qp->number);
	event_queue_purge(&object->context->events, object);
	count_uses(qp, -1);
	object_free(object);
}

SIB_EXPORT int ibv_destroy_qp(struct ibv_qp *handle)
{
	sib_lock();
	return sib_unlock_with(object_destroy(qp_of(handle), qp_destroy));
}
