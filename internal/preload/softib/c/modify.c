/* The QP state machine: which moves exist, and which attributes each must and may carry. */
#include "objects.h"

#define MAX_TIMER 31
#define MAX_RETRY 7
#define QPN_MASK 0xffffffu

#define QP_ACCESS                                                                                            \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |                         \
	 IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND)

#define RESPONDER_LIMITS (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define REQUESTER_LIMITS (IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY)

#define RELIABILITY (RESPONDER_LIMITS | REQUESTER_LIMITS | IBV_QP_TIMEOUT)

#define RC_INIT (IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)
#define RC_RTR (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | RESPONDER_LIMITS)
#define RC_RTS (IBV_QP_TIMEOUT | IBV_QP_SQ_PSN | REQUESTER_LIMITS)
#define RC_LIVE                                                                                              \
	(IBV_QP_CUR_STATE | IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER |                   \
	 IBV_QP_PATH_MIG_STATE)
#define RC_DRAINED                                                                                           \
	(RC_INIT | IBV_QP_AV | IBV_QP_TIMEOUT | REQUESTER_LIMITS | RESPONDER_LIMITS | IBV_QP_ALT_PATH |      \
	 IBV_QP_PATH_MIG_STATE)
#define UD_INIT (IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY)
#define UD_KEYS (IBV_QP_PKEY_INDEX | IBV_QP_QKEY)
#define UD_LIVE (IBV_QP_CUR_STATE | IBV_QP_QKEY)

struct masks {
	int required, optional;
};

static const struct move {
	enum ibv_qp_state from, to;
	struct masks connected, datagram;
} moves[] = {
	{IBV_QPS_RESET, IBV_QPS_INIT, {RC_INIT, 0}, {UD_INIT, 0}},
	{IBV_QPS_INIT, IBV_QPS_INIT, {0, RC_INIT}, {0, UD_INIT}},
	{IBV_QPS_INIT,
	 IBV_QPS_RTR,
	 {RC_RTR, IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX},
	 {0, UD_KEYS}},
	{IBV_QPS_RTR, IBV_QPS_RTS, {RC_RTS, RC_LIVE}, {IBV_QP_SQ_PSN, UD_LIVE}},
	{IBV_QPS_RTS, IBV_QPS_RTS, {0, RC_LIVE}, {0, UD_LIVE}},
	{IBV_QPS_RTS, IBV_QPS_SQD, {0, IBV_QP_EN_SQD_ASYNC_NOTIFY}, {0, IBV_QP_EN_SQD_ASYNC_NOTIFY}},
	{IBV_QPS_SQD, IBV_QPS_SQD, {0, RC_DRAINED}, {0, UD_KEYS}},
	{IBV_QPS_SQD, IBV_QPS_RTS, {0, RC_LIVE}, {0, UD_LIVE}},
	{IBV_QPS_SQE, IBV_QPS_RTS, {0, IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS}, {0, UD_LIVE}},
};

/* Each half of XRC ignores the other half's attributes. */
static int ignored_by(enum ibv_qp_type type)
{
	return type == IBV_QPT_XRC_SEND ? RESPONDER_LIMITS : type == IBV_QPT_XRC_RECV ? REQUESTER_LIMITS : 0;
}

static struct masks masks_for(const struct move *move, enum ibv_qp_type type)
{
	struct masks masks = is_datagram(type) ? move->datagram : move->connected;

	if (type == IBV_QPT_UC) {
		masks.required &= ~RELIABILITY;
		masks.optional &= ~RELIABILITY;
	}
	if (type == QPT_SRD && move->from == IBV_QPS_RTR)
		masks.optional |= IBV_QP_RNR_RETRY;
	return masks;
}

static bool move_is_legal(const struct qp *qp, enum ibv_qp_state to, int mask)
{
	enum ibv_qp_state from = qp->attr.qp_state;

	mask &= ~IBV_QP_STATE;
	if (to == IBV_QPS_RESET || to == IBV_QPS_ERR)
		return !mask && (to == IBV_QPS_RESET || from != IBV_QPS_RESET);
	for (const struct move *move = moves; move < moves + sizeof(moves) / sizeof(*moves); move++) {
		struct masks masks = masks_for(move, qp->type);

		if (move->from == from && move->to == to)
			return (mask & ~masks.optional) == (masks.required & ~ignored_by(qp->type));
	}
	return false;
}

static bool values_are_legal(const struct qp *qp, const struct ibv_qp_attr *attr, int mask)
{
#define BAD(bit, condition) (mask & (bit) && (condition))
	return !(BAD(IBV_QP_CUR_STATE, attr->cur_qp_state != qp->attr.qp_state) ||
		 BAD(IBV_QP_PORT, attr->port_num != PORT_NUMBER) ||
		 BAD(IBV_QP_PKEY_INDEX, attr->pkey_index >= PKEYS) ||
		 BAD(IBV_QP_ACCESS_FLAGS, attr->qp_access_flags & ~QP_ACCESS) ||
		 BAD(IBV_QP_PATH_MTU, attr->path_mtu < IBV_MTU_256 || attr->path_mtu > port_mtu()) ||
		 BAD(IBV_QP_DEST_QPN, attr->dest_qp_num > QPN_MASK) ||
		 BAD(IBV_QP_TIMEOUT, attr->timeout > MAX_TIMER) ||
		 BAD(IBV_QP_MIN_RNR_TIMER, attr->min_rnr_timer > MAX_TIMER) ||
		 BAD(IBV_QP_RETRY_CNT, attr->retry_cnt > MAX_RETRY) ||
		 BAD(IBV_QP_RNR_RETRY, attr->rnr_retry > MAX_RETRY) ||
		 BAD(IBV_QP_MAX_QP_RD_ATOMIC, attr->max_rd_atomic > sib.profile.max_rd_atomic) ||
		 BAD(IBV_QP_MAX_DEST_RD_ATOMIC, attr->max_dest_rd_atomic > sib.profile.max_rd_atomic));
#undef BAD
}

static void copy_values(struct ibv_qp_attr *to, const struct ibv_qp_attr *from, int mask)
{
#define COPY(bit, field) (to->field = mask & (bit) ? from->field : to->field)
	COPY(IBV_QP_ACCESS_FLAGS, qp_access_flags);
	COPY(IBV_QP_PKEY_INDEX, pkey_index);
	COPY(IBV_QP_PORT, port_num);
	COPY(IBV_QP_QKEY, qkey);
	COPY(IBV_QP_AV, ah_attr);
	COPY(IBV_QP_PATH_MTU, path_mtu);
	COPY(IBV_QP_TIMEOUT, timeout);
	COPY(IBV_QP_RETRY_CNT, retry_cnt);
	COPY(IBV_QP_RNR_RETRY, rnr_retry);
	COPY(IBV_QP_RQ_PSN, rq_psn);
	COPY(IBV_QP_SQ_PSN, sq_psn);
	COPY(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
	COPY(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
	COPY(IBV_QP_MIN_RNR_TIMER, min_rnr_timer);
	COPY(IBV_QP_DEST_QPN, dest_qp_num);
	COPY(IBV_QP_PATH_MIG_STATE, path_mig_state);
	COPY(IBV_QP_EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify);
#undef COPY
	to->rq_psn &= PSN_MASK;
	to->sq_psn &= PSN_MASK;
}

static void enter(struct qp *qp, enum ibv_qp_state state)
{
	if (state == IBV_QPS_RESET || state == IBV_QPS_ERR) {
		requester_spill(qp);
		(state == IBV_QPS_RESET ? qp_reset : qp_fail)(qp);
		return;
	}
	if (state != qp->attr.qp_state)
		qp->attr.sq_draining = state == IBV_QPS_SQD;
	if (state == IBV_QPS_RTS && !qp->was_ready) {
		qp->was_ready = true;
		send_renumber(qp);
	}
	qp_set_state(qp, state);
	send_run(qp);
}

static int modify(struct qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	enum ibv_qp_state state = mask & IBV_QP_STATE ? attr->qp_state : qp->attr.qp_state;
	struct address address = qp->address;

	if (!move_is_legal(qp, state, mask) || !values_are_legal(qp, attr, mask) ||
	    (mask & IBV_QP_AV && address_resolve(&address, &attr->ah_attr)))
		return EINVAL;
	if (mask & IBV_QP_ALT_PATH)
		return EOPNOTSUPP;
	if (qp->type == QPT_SRD && qp->attr.qp_state == IBV_QPS_RESET)
		qp->attr.rnr_retry = RNR_RETRY_FOREVER;
	qp->address = address;
	copy_values(&qp->attr, attr, mask);
	if (mask & IBV_QP_STATE)
		sib_store(&qp->verbs.qp_base.state, state);
	enter(qp, state);
	return 0;
}

SIB_EXPORT int ibv_modify_qp(struct ibv_qp *handle, struct ibv_qp_attr *attr, int mask)
{
	sib_lock();
	struct qp *qp = qp_of(handle);
	if (!qp)
		return sib_unlock_with(EINVAL);
	links_settle();
	return sib_unlock_with(modify(qp, attr, mask & ~ignored_by(qp->type)));
}
