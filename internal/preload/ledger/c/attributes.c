/* The latest attributes that a provider gave to its queue pairs. */
#include "ledger.h"

struct attributes attributes;

static struct qp_request *request_for(enum ibv_qp_type type)
{
	return type == IBV_QPT_UD ? &attributes.ud : &attributes.rc;
}

void note_qp(enum ibv_qp_type type, const struct ibv_qp_cap *cap)
{
	LOCKED();
	request_for(type)->cap = *cap;
}

void note_qp_change(enum ibv_qp_type type, const struct ibv_qp_attr *attr, int mask)
{
	LOCKED();
	struct ibv_qp_attr *latest = &request_for(type)->attr;

#define TAKE(bit, field) (mask & (bit) ? (void)(latest->field = attr->field) : (void)0)
	TAKE(IBV_QP_ACCESS_FLAGS, qp_access_flags);
	TAKE(IBV_QP_PKEY_INDEX, pkey_index);
	TAKE(IBV_QP_QKEY, qkey);
	TAKE(IBV_QP_AV, ah_attr);
	TAKE(IBV_QP_PATH_MTU, path_mtu);
	TAKE(IBV_QP_TIMEOUT, timeout);
	TAKE(IBV_QP_RETRY_CNT, retry_cnt);
	TAKE(IBV_QP_RNR_RETRY, rnr_retry);
	TAKE(IBV_QP_MIN_RNR_TIMER, min_rnr_timer);
	TAKE(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
	TAKE(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
#undef TAKE
	if (mask & IBV_QP_CAP)
		request_for(type)->cap = attr->cap;
}
