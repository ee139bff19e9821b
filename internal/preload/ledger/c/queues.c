/* Wrappers: completion channels, completion queues, shared receive queues and queue pairs. */
#include "wrapper.h"

EXPORT struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	WRAP(ibv_create_comp_channel, {KIND_CONTEXT, context});
	return end_create(&call, KIND_COMP_CHANNEL,
			  admit(&call) ? REAL(ibv_create_comp_channel)(context) : NULL);
}

EXPORT int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	WRAP(ibv_destroy_comp_channel, {KIND_COMP_CHANNEL, channel});
	return end_destroy(&call, admit_destroy(&call) ? REAL(ibv_destroy_comp_channel)(channel) : 0);
}

EXPORT int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	WRAP(ibv_get_cq_event, {KIND_COMP_CHANNEL, channel});
	return end_errno(&call, admit(&call) ? REAL(ibv_get_cq_event)(channel, cq, cq_context) : 0);
}

EXPORT struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *cq_context,
				    struct ibv_comp_channel *channel, int vector)
{
	WRAP(ibv_create_cq, {KIND_CONTEXT, context}, {KIND_COMP_CHANNEL, channel});
	struct ibv_cq *cq =
		admit(&call) ? REAL(ibv_create_cq)(context, entries, cq_context, channel, vector) : NULL;

	if (cq)
		context_watch(&call, context);
	call.size = entries;
	return end_create(&call, KIND_CQ, cq);
}

struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	WRAP(ibv_create_cq_ex, {KIND_CONTEXT, context}, {KIND_COMP_CHANNEL, attr->channel});
	const struct device_ops *ops = admit(&call) ? device_ops(&call, context) : NULL;

	call.size = attr->cqe;
	return end_create(&call, KIND_CQ, ops ? ops->create_cq_ex(context, attr) : NULL);
}

EXPORT int ibv_resize_cq(struct ibv_cq *cq, int entries)
{
	WRAP(ibv_resize_cq, {KIND_CQ, cq});
	call.size = entries;
	return end_call(&call, admit(&call) ? REAL(ibv_resize_cq)(cq, entries) : 0);
}

EXPORT int ibv_destroy_cq(struct ibv_cq *cq)
{
	WRAP(ibv_destroy_cq, {KIND_CQ, cq});
	return end_destroy(&call, admit_destroy(&call) ? REAL(ibv_destroy_cq)(cq) : 0);
}

EXPORT struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	WRAP(ibv_create_srq, {KIND_PD, pd});
	call.size = attr->attr.max_wr;
	return end_create(&call, KIND_SRQ, admit(&call) ? REAL(ibv_create_srq)(pd, attr) : NULL);
}

struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	WRAP(ibv_create_srq_ex, {KIND_PD, attr->comp_mask & IBV_SRQ_INIT_ATTR_PD ? attr->pd : NULL});
	const struct device_ops *ops = admit(&call) ? device_ops(&call, context) : NULL;

	call.size = attr->attr.max_wr;
	return end_create(&call, KIND_SRQ, ops ? ops->create_srq_ex(context, attr) : NULL);
}

EXPORT int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	WRAP(ibv_modify_srq, {KIND_SRQ, srq});
	return end_call(&call, admit(&call) ? REAL(ibv_modify_srq)(srq, attr, mask) : 0);
}

EXPORT int ibv_destroy_srq(struct ibv_srq *srq)
{
	WRAP(ibv_destroy_srq, {KIND_SRQ, srq});
	return end_destroy(&call, admit_destroy(&call) ? REAL(ibv_destroy_srq)(srq) : 0);
}

bool admit_qp(struct wrapped *call, enum ibv_qp_type type, const struct ibv_qp_cap *cap)
{
	call->size = (uint64_t)cap->max_send_wr + cap->max_recv_wr;
	if (!call->nested)
		note_qp(type, cap);
	return admit(call);
}

EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	WRAP(ibv_create_qp, {KIND_PD, pd}, QUEUES_OF(attr));
	bool admitted = admit_qp(&call, attr->qp_type, &attr->cap);
	struct ibv_qp *qp = admitted ? REAL(ibv_create_qp)(pd, attr) : NULL;

	if (qp && attr->qp_type == IBV_QPT_UD && self.activity != IN_dat_ia_open)
		STORE(attributes.datagram_qpn, qp->qp_num);
	if (qp && attr->qp_type == IBV_QPT_UD) {
		STORE(attributes.ud_send_cqe, attr->send_cq->cqe);
		STORE(attributes.ud_recv_cqe, attr->recv_cq->cqe);
	}
	return end_create(&call, KIND_QP, qp);
}

struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	WRAP(ibv_create_qp_ex, {KIND_PD, PD_OF_EX(attr)}, QUEUES_OF(attr));
	const struct device_ops *ops =
		admit_qp(&call, attr->qp_type, &attr->cap) ? device_ops(&call, context) : NULL;

	return end_create(&call, KIND_QP, ops ? ops->create_qp_ex(context, attr) : NULL);
}

EXPORT int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	WRAP(ibv_modify_qp, {KIND_QP, qp});
	if (!admit(&call))
		return call.refusal;
	if (qp && !is_internal(&call))
		note_qp_change(qp->qp_type, attr, mask);
	return end_call(&call, REAL(ibv_modify_qp)(qp, attr, mask));
}

EXPORT int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask, struct ibv_qp_init_attr *init)
{
	WRAP(ibv_query_qp, {KIND_QP, qp});
	return end_call(&call, admit(&call) ? REAL(ibv_query_qp)(qp, attr, mask, init) : 0);
}

EXPORT int ibv_destroy_qp(struct ibv_qp *qp)
{
	WRAP(ibv_destroy_qp, {KIND_QP, qp});
	return end_destroy(&call, admit_destroy(&call) ? REAL(ibv_destroy_qp)(qp) : 0);
}
