/* The attributes that take an id's QP through its states. */
#include "cm.h"

static int initial_attributes(const struct cm_id *id, struct ibv_qp_attr *attr)
{
	int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT;

	attr->port_num = CM_PORT_NUM;
	if (cm_is_datagram(id)) {
		attr->qkey = RDMA_UDP_QKEY;
		return mask | IBV_QP_QKEY;
	}
	if (id->state >= CM_REQ_SENT) {
		attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
		if (id->terms.responder_resources)
			attr->qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
	}
	return mask | IBV_QP_ACCESS_FLAGS;
}

static int receive_attributes(const struct cm_id *id, struct ibv_qp_attr *attr)
{
	int mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;

	attr->ah_attr = cm_route_ah(id);
	attr->path_mtu = id->path.mtu;
	attr->dest_qp_num = id->peer.qp_num;
	attr->rq_psn = id->psn;
	if (id->public.qp_type != IBV_QPT_RC && id->public.qp_type != IBV_QPT_XRC_RECV)
		return mask;
	attr->max_dest_rd_atomic = id->terms.responder_resources;
	return mask | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
}

static int send_attributes(const struct cm_id *id, struct ibv_qp_attr *attr)
{
	int mask = IBV_QP_STATE | IBV_QP_SQ_PSN;

	attr->sq_psn = id->peer.psn;
	if (id->public.qp_type == IBV_QPT_UC)
		return mask;
	attr->timeout = id->ack_timeout;
	if (id->public.qp_type == IBV_QPT_XRC_RECV)
		return mask | IBV_QP_TIMEOUT;
	attr->retry_cnt = id->terms.retry_count;
	attr->rnr_retry = id->terms.rnr_retry_count;
	attr->max_rd_atomic = id->terms.initiator_depth;
	return mask | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
}

/* Fills in attr for state. Returns its mask, or 0 if the handshake has not come that far. */
static int attributes(const struct cm_id *id, enum ibv_qp_state state, struct ibv_qp_attr *attr)
{
	bool knows_peer = id->state >= CM_REQ_RECEIVED && id->state <= CM_ESTABLISHED;

	*attr = (struct ibv_qp_attr){.qp_state = state};
	if (!id->public.verbs)
		return 0;
	if (state == IBV_QPS_INIT || cm_is_datagram(id))
		return initial_attributes(id, attr);
	if (state == IBV_QPS_RTR && knows_peer)
		return receive_attributes(id, attr);
	if (state == IBV_QPS_RTS && knows_peer)
		return send_attributes(id, attr);
	return 0;
}

SIB_EXPORT int rdma_init_qp_attr(struct rdma_cm_id *id, struct ibv_qp_attr *attr, int *mask)
{
	cm_lock();
	*mask = attributes(cm_id_of(id), attr->qp_state, attr);
	cm_unlock();
	return cm_result(*mask ? 0 : EINVAL);
}

static int advance(const struct cm_id *id, struct ibv_qp *qp, enum ibv_qp_state state, uint8_t depth)
{
	struct ibv_qp_attr attr;
	int mask = attributes(id, state, &attr);

	attr.max_dest_rd_atomic = attr.max_rd_atomic = depth;
	return mask ? cm_verbs.modify_qp(qp, &attr, mask) : EINVAL;
}

/* Makes a new QP ready for receives, and a datagram QP for sends too. */
int cm_qp_prepare(struct cm_id *id, struct ibv_qp *qp)
{
	int error = advance(id, qp, IBV_QPS_INIT, 0);

	if (error || !cm_is_datagram(id))
		return error;
	error = cm_verbs.modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTR}, IBV_QP_STATE);
	if (error)
		return error;
	return cm_verbs.modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS},
				  IBV_QP_STATE | IBV_QP_SQ_PSN);
}

/* Reads id->qp afresh: the cma provider moves a QP from one id to another by writing that field. */
int cm_qp_connect(struct cm_id *id, uint8_t responder_resources, uint8_t initiator_depth)
{
	struct ibv_qp *qp = id->public.qp;

	if (!qp)
		return 0;

	int error = advance(id, qp, IBV_QPS_INIT, 0);
	if (!error)
		error = advance(id, qp, IBV_QPS_RTR, responder_resources);
	return error ? error : advance(id, qp, IBV_QPS_RTS, initiator_depth);
}

int cm_qp_fail(struct cm_id *id)
{
	if (!id->public.qp)
		return 0;
	return cm_verbs.modify_qp(id->public.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR},
				  IBV_QP_STATE);
}
