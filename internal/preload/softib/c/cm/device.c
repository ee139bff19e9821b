/*
 * The device, and routes across it. As in the real library, all ids share one context that is
 * never closed, and one protection domain that lasts while any of them is on the device.
 */
#include "cm.h"

enum {
	DEFAULT_PKEY = 0xffff,
	ROUTED_HOP_LIMIT = 64,
};

static struct {
	struct ibv_context *context;
	struct ibv_device_attr limits;
	struct ibv_port_attr port;
	union ibv_gid gid;
	struct ibv_pd *pd;
	unsigned ids;
} device;

static int query(struct ibv_context *context)
{
	int error = ibv_query_device(context, &device.limits);

	if (!error)
		error = ibv_query_port(context, CM_PORT_NUM, &device.port);
	if (!error && ibv_query_gid(context, CM_PORT_NUM, 0, &device.gid))
		error = ENODEV;
	return error;
}

int cm_device_open(void)
{
	if (device.context)
		return 0;

	struct ibv_device **list = ibv_get_device_list(NULL);
	if (!list)
		return ENODEV;

	struct ibv_context *context = list[0] ? cm_verbs.open_device(list[0]) : NULL;
	ibv_free_device_list(list);
	if (!context)
		return ENODEV;

	int error = query(context);
	if (error)
		cm_verbs.close_device(context);
	else
		device.context = context;
	return error;
}

void cm_device_forget(void)
{
	memset(&device, 0, sizeof(device));
}

int cm_device_attach(struct cm_id *id)
{
	if (id->public.verbs)
		return 0;
	if (!device.pd)
		device.pd = cm_verbs.alloc_pd(device.context);
	if (!device.pd)
		return ENOMEM;
	device.ids++;
	id->public.verbs = device.context;
	id->public.pd = device.pd;
	id->public.port_num = CM_PORT_NUM;
	id->public.route.addr.addr.ibaddr.sgid = device.gid;
	id->public.route.addr.addr.ibaddr.pkey = htons(DEFAULT_PKEY);
	return 0;
}

void cm_device_detach(struct cm_id *id)
{
	if (!id->public.verbs)
		return;
	id->public.verbs = NULL;
	if (--device.ids == 0) {
		cm_verbs.dealloc_pd(device.pd);
		device.pd = NULL;
	}
}

const struct ibv_device_attr *cm_device_limits(void)
{
	return &device.limits;
}

struct cm_endpoint cm_device_endpoint(void)
{
	return (struct cm_endpoint){.gid = device.gid, .lid = device.port.lid, .mtu = device.port.active_mtu};
}

void cm_route_to(struct cm_id *id, const struct cm_endpoint *peer)
{
	id->peer = *peer;
	id->path = (struct ibv_sa_path_rec){
		.dgid = peer->gid,
		.sgid = device.gid,
		.dlid = htons(peer->lid),
		.slid = htons(device.port.lid),
		.hop_limit = device.port.link_layer == IBV_LINK_LAYER_ETHERNET ? ROUTED_HOP_LIMIT : 0,
		.traffic_class = id->type_of_service,
		.reversible = 1,
		.numb_path = 1,
		.pkey = htons(DEFAULT_PKEY),
		.mtu = cm_min(peer->mtu, device.port.active_mtu),
		.packet_life_time = CM_PACKET_LIFE,
	};
	id->public.route.addr.addr.ibaddr.dgid = peer->gid;
	id->public.route.path_rec = &id->path;
	id->public.route.num_paths = 1;
}

struct ibv_ah_attr cm_route_ah(const struct cm_id *id)
{
	struct ibv_ah_attr ah = {
		.dlid = id->peer.lid, .port_num = CM_PORT_NUM, .is_global = id->path.hop_limit > 0};

	if (ah.is_global) {
		ah.grh.dgid = id->peer.gid;
		ah.grh.hop_limit = id->path.hop_limit;
		ah.grh.traffic_class = id->path.traffic_class;
	}
	return ah;
}

SIB_EXPORT struct ibv_context **rdma_get_devices(int *count)
{
	struct ibv_context **list = calloc(2, sizeof(*list));

	cm_lock();
	int error = list ? cm_device_open() : ENOMEM;
	if (!error)
		list[0] = device.context;
	cm_unlock();
	if (count)
		*count = !error;
	if (!error)
		return list;
	free(list);
	errno = error;
	return NULL;
}

SIB_EXPORT void rdma_free_devices(struct ibv_context **list)
{
	free(list);
}
