#define _GNU_SOURCE
#include "srd.h"

#include <dlfcn.h>
#include <string.h>

/* The headers have no version number. This macro came with release 30. */
#ifdef IB_ROCE_UDP_ENCAP_VALID_PORT_MIN
#include <infiniband/efadv.h>

#define CAN_RETRY_RNR (1u << 1)

static __typeof__(&efadv_query_device) query_device;
static __typeof__(&efadv_create_qp_ex) create_qp;
static __typeof__(&ibv_qp_to_qp_ex) extend;

/* The software fabric has all that is needed of libefa. */
char *verbs_go_load_efa(void)
{
	if (!dlsym(RTLD_DEFAULT, "softib_version") && !dlopen("libefa.so.1", RTLD_NOW | RTLD_GLOBAL))
		return strdup(dlerror());
	query_device = dlsym(RTLD_DEFAULT, "efadv_query_device");
	create_qp = dlsym(RTLD_DEFAULT, "efadv_create_qp_ex");
	extend = dlsym(RTLD_DEFAULT, "ibv_qp_to_qp_ex");
	return query_device && create_qp && extend ? NULL
						   : strdup("it is too old to have efadv_create_qp_ex");
}

int verbs_go_create_srd(struct sender *sender, struct ibv_pd *pd, const struct ibv_qp_init_attr *attr,
			bool *retries_rnr)
{
	struct ibv_qp_init_attr_ex extended = {
		.qp_type = IBV_QPT_DRIVER,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct efadv_qp_init_attr efa = {.driver_qp_type = EFADV_QP_DRIVER_TYPE_SRD};
	struct efadv_device_attr device;
	int error = query_device(pd->context, &device, sizeof(device));

	if (error)
		return error;
	if (!(sender->qp = create_qp(pd->context, &extended, &efa, sizeof(efa))))
		return errno;
	*retries_rnr = device.device_caps & CAN_RETRY_RNR;
	return (sender->extended = extend(sender->qp)) ? 0 : EOPNOTSUPP;
}

int verbs_go_send_srd(const struct sender *sender, struct work *work, int count)
{
	struct ibv_qp_ex *qp = sender->extended;

	ibv_wr_start(qp);
	for (; count--; work++) {
		qp->wr_id = work->id;
		qp->wr_flags = work->signalled ? IBV_SEND_SIGNALED : 0;
		ibv_wr_send(qp);
		if (goes_inline(sender, work))
			ibv_wr_set_inline_data(qp, (void *)(uintptr_t)work->local.addr, work->local.length);
		else
			ibv_wr_set_sge(qp, work->local.lkey, work->local.addr, work->local.length);
		ibv_wr_set_ud_addr(qp, sender->ah, sender->destination, sender->qkey);
	}
	return ibv_wr_complete(qp);
}
#else
char *verbs_go_load_efa(void)
{
	return strdup("this dtestx was built with the headers of an rdma-core that has no SRD");
}

int verbs_go_create_srd(struct sender *sender, struct ibv_pd *pd, const struct ibv_qp_init_attr *attr,
			bool *retries_rnr)
{
	return EOPNOTSUPP;
}

int verbs_go_send_srd(const struct sender *sender, struct work *work, int count)
{
	return EOPNOTSUPP;
}
#endif
