/* Hooks: posting and polling. While all is well they take no lock. */
#include "wrapper.h"

static bool uses_dead_ah(struct wrapped *call, const struct ibv_qp *qp, const struct ibv_send_wr *wr)
{
	for (; wr && qp->qp_type == IBV_QPT_UD; wr = wr->next) {
		if (object_is_dead((struct use){KIND_AH, wr->wr.ud.ah}, call->id, call->caller)) {
			refuse(call, EINVAL);
			return true;
		}
	}
	return false;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	WRAP(ibv_post_send, {KIND_QP, qp});
	const struct device_ops *ops =
		admit(&call) && !uses_dead_ah(&call, qp, wr) ? device_ops(&call, qp->context) : NULL;

	if (!ops && bad)
		*bad = wr;
	if (ops && wr && qp->qp_type == IBV_QPT_RC)
		STORE(attributes.send_flags, wr->send_flags);
	if (ops && wr && qp->qp_type == IBV_QPT_UD && wr->send_flags & IBV_SEND_SOLICITED)
		ADD(attributes.solicited_datagrams, 1);
	return end_call(&call, ops ? ops->basic.post_send(qp, wr, bad) : 0);
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	WRAP(ibv_post_recv, {KIND_QP, qp});
	const struct device_ops *ops = admit(&call) ? device_ops(&call, qp->context) : NULL;

	if (!ops && bad)
		*bad = wr;
	for (int i = 0; ops && wr && qp->qp_type == IBV_QPT_RC && i < wr->num_sge && i < 2; i++)
		attributes.receive[i] = wr->sg_list[i];
	return end_call(&call, ops ? ops->basic.post_recv(qp, wr, bad) : 0);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	WRAP(ibv_post_srq_recv, {KIND_SRQ, srq});
	const struct device_ops *ops = admit(&call) ? device_ops(&call, srq->context) : NULL;

	if (!ops && bad)
		*bad = wr;
	return end_call(&call, ops ? ops->basic.post_srq_recv(srq, wr, bad) : 0);
}

static int poll_cq(struct ibv_cq *cq, int entries, struct ibv_wc *wc)
{
	WRAP(ibv_poll_cq, {KIND_CQ, cq});
	const struct device_ops *ops = admit(&call) ? device_ops(&call, cq->context) : NULL;
	int polled = ops ? ops->basic.poll_cq(cq, entries, wc) : -1;

	if (polled < 0)
		return end_errno(&call, polled);
	for (int i = 0; i < polled; i++)
		if (wc[i].status != IBV_WC_SUCCESS)
			report_trouble(&call, (struct incident){.what = INCIDENT_ERROR_COMPLETION,
								.code = wc[i].status,
								.detail = wc[i].vendor_err});
	return polled;
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	WRAP(ibv_req_notify_cq, {KIND_CQ, cq});
	const struct device_ops *ops = admit(&call) ? device_ops(&call, cq->context) : NULL;

	return end_call(&call, ops ? ops->basic.req_notify_cq(cq, solicited_only) : 0);
}

bool is_hooked(const struct ibv_context_ops *ops)
{
	return ops->poll_cq == poll_cq;
}

void hook_data_path(struct ibv_context_ops *ops)
{
	STORE(ops->post_send, post_send);
	STORE(ops->post_recv, post_recv);
	if (ops->post_srq_recv)
		STORE(ops->post_srq_recv, post_srq_recv);
	STORE(ops->req_notify_cq, req_notify_cq);
	STORE(ops->poll_cq, poll_cq);
}
