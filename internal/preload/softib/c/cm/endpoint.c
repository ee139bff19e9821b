/* Synchronous endpoints, made of the calls beneath them. */
#include "cm.h"

#include <rdma/rdma_verbs.h>

enum {
	RESOLVE_TIMEOUT_MS = 2000,
};

static int set_up_server(struct rdma_cm_id *id, const struct rdma_addrinfo *info, struct ibv_pd *pd,
			 const struct ibv_qp_init_attr *attr)
{
	if (rdma_bind_addr(id, info->ai_src_addr))
		return -1;
	if (pd)
		id->pd = pd;
	if (!attr)
		return 0;

	struct ibv_qp_init_attr *template = malloc(sizeof(*template));
	if (!template)
		return -1;
	*template = *attr;
	template->qp_type = id->qp_type;
	cm_id_of(id)->qp_template = template;
	return 0;
}

static int set_up_client(struct rdma_cm_id *id, const struct rdma_addrinfo *info, struct ibv_pd *pd,
			 struct ibv_qp_init_attr *attr)
{
	if (rdma_resolve_addr(id, info->ai_src_addr, info->ai_dst_addr, RESOLVE_TIMEOUT_MS) ||
	    rdma_resolve_route(id, RESOLVE_TIMEOUT_MS))
		return -1;
	if (!attr)
		return 0;
	attr->qp_type = id->qp_type;
	return rdma_create_qp(id, pd, attr);
}

SIB_EXPORT int rdma_create_ep(struct rdma_cm_id **out, struct rdma_addrinfo *info, struct ibv_pd *pd,
			      struct ibv_qp_init_attr *attr)
{
	struct rdma_cm_id *id;

	if (rdma_create_id(NULL, &id, NULL, info->ai_port_space))
		return -1;
	if (info->ai_port_space == RDMA_PS_IB && info->ai_qp_type)
		id->qp_type = info->ai_qp_type;
	if (info->ai_flags & RAI_PASSIVE ? set_up_server(id, info, pd, attr)
					 : set_up_client(id, info, pd, attr)) {
		int error = errno;

		rdma_destroy_ep(id);
		return cm_result(error);
	}
	*out = id;
	return 0;
}

SIB_EXPORT void rdma_destroy_ep(struct rdma_cm_id *id)
{
	if (id->qp)
		rdma_destroy_qp(id);
	if (id->srq)
		rdma_destroy_srq(id);
	rdma_destroy_id(id);
}

SIB_EXPORT int rdma_get_request(struct rdma_cm_id *public, struct rdma_cm_id **out)
{
	struct cm_id *listener = cm_id_of(public);
	struct rdma_cm_event *request;

	if (!listener->synchronous || listener->state != CM_LISTENING)
		return cm_result(EINVAL);
	if (rdma_get_cm_event(public->channel, &request))
		return -1;

	struct rdma_cm_id *id = request->id;
	id->event = request;
	if (listener->qp_template) {
		struct ibv_qp_init_attr attr = *listener->qp_template;

		if (rdma_create_qp(id, public->pd, &attr)) {
			int error = errno;

			rdma_destroy_id(id);
			return cm_result(error);
		}
	}
	*out = id;
	return 0;
}
