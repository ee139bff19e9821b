#include "mutant.h"

WRAP(ia_close, DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags)
{
	if (flags == DAT_CLOSE_GRACEFUL_FLAG && BUG("ia/graceful-close-is-abrupt"))
		flags = DAT_CLOSE_ABRUPT_FLAG;
	return next_ia_close(ia, flags);
}

WRAP(ia_open, const DAT_NAME_PTR name, DAT_COUNT length, DAT_EVD_HANDLE *async, DAT_IA_HANDLE *ia)
{
	if (length > 4 && BUG_IN(scm, "ia/asynchronous-queue-length-ignored"))
		length = 4;
	return next_ia_open(name, length, async, ia);
}

IMPORT(int, ibv_modify_qp, struct ibv_qp *qp, struct ibv_qp_attr *attributes, int mask)
{
	if (mask & IBV_QP_AV && attributes->ah_attr.sl && BUG("ia/service-level-ignored"))
		attributes->ah_attr.sl = 0;
	if (mask & IBV_QP_AV && attributes->ah_attr.is_global && BUG_IN(scm, "ia/hop-limit-ignored"))
		attributes->ah_attr.grh.hop_limit = 1;
	if (mask & IBV_QP_RETRY_CNT && attributes->retry_cnt != attributes->rnr_retry &&
	    BUG("ia/retry-setting-used-twice"))
		attributes->rnr_retry = attributes->retry_cnt;
	if (mask & IBV_QP_AV && attributes->ah_attr.grh.traffic_class && BUG("ia/traffic-class-ignored"))
		attributes->ah_attr.grh.traffic_class = 0;
	if (mask & IBV_QP_PATH_MTU && attributes->path_mtu > IBV_MTU_1024 &&
	    BUG_IN(scm, "ia/path-mtu-stuck-at-1024"))
		attributes->path_mtu = IBV_MTU_1024;
	return next_ibv_modify_qp(qp, attributes, mask);
}

IMPORT(int, ibv_query_pkey, struct ibv_context *context, uint8_t port, int index, __be16 *key)
{
	int status = next_ibv_query_pkey(context, port, index, key);

	if (status == 0 && *key != ntohs(*key) && BUG("ia/partition-key-in-host-order"))
		*key = ntohs(*key);
	return status;
}
