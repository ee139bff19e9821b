/* Binding, listening, and resolving addresses and routes. */
#include "cm.h"
#include "../quirks.h"

static int bind_to(struct cm_id *id, const struct sockaddr *address)
{
	size_t size = cm_address_size(address);

	if (!size || id->state != CM_IDLE)
		return EINVAL;

	bool wildcard = cm_address_is_any(address);
	if (!wildcard && !cm_address_is_local(address))
		return EADDRNOTAVAIL;
	memcpy(&id->bound, address, size);

	int error = cm_port_bind(id);
	if (!error && !wildcard)
		error = cm_device_attach(id);
	if (error) {
		cm_port_release(id);
		return error;
	}
	memcpy(&id->public.route.addr.src_storage, &id->bound, size);
	id->state = CM_BOUND;
	return 0;
}

static int bind_to_any(struct cm_id *id, sa_family_t family)
{
	union cm_address any = {.v6.sin6_family = family};

	return bind_to(id, &any.any);
}

SIB_EXPORT int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *address)
{
	cm_lock();
	int error = bind_to(cm_id_of(id), address);
	cm_unlock();
	return cm_result(error);
}

static int listen_on(struct cm_id *id)
{
	int error = id->state == CM_IDLE ? bind_to_any(id, AF_INET) : 0;

	if (error)
		return error;
	return id->state == CM_BOUND ? cm_port_listen(id) : EINVAL;
}

/* Past its backlog the kernel drops a request until it is sent again. Here it waits in the queue. */
SIB_EXPORT int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	(void)backlog;
	cm_lock();
	int error = listen_on(cm_id_of(id));
	cm_unlock();
	return cm_result(error);
}

static int report(struct cm_id *id, enum rdma_cm_event_type type, int status)
{
	return cm_post(id, type, status) ? 0 : ENOMEM;
}

/* A resolution that fails leaves the id as it was, so that it can be tried again. */
static int resolved(struct cm_id *id, enum rdma_cm_event_type type, enum cm_state state)
{
	if (sib_quirks.failures && sib_quirks.resolved == type) {
		sib_quirks.failures--;
		return report(id, sib_quirks.failure, sib_quirks.status);
	}
	id->state = state;
	return report(id, type, 0);
}

/* Sets the destination, which a wildcard source then equals: both are addresses of this host. */
static void set_addresses(struct rdma_addr *route, const struct sockaddr *destination)
{
	size_t size = cm_address_size(destination);

	memmove(&route->dst_storage, destination, size);
	if (cm_address_is_any(&route->dst_addr))
		cm_address_make_loopback(&route->dst_addr);
	if (cm_address_is_any(&route->src_addr) && cm_address_is_local(&route->dst_addr)) {
		in_port_t port = cm_address_port(&route->src_addr);

		memcpy(&route->src_storage, &route->dst_storage, size);
		cm_address_set_port(&route->src_addr, port);
	}
}

static int resolve_address(struct cm_id *id, const struct sockaddr *source,
			   const struct sockaddr *destination)
{
	struct rdma_addr *route = &id->public.route.addr;
	int error = 0;

	if (!cm_address_size(destination))
		return EINVAL;
	if (id->state == CM_IDLE)
		error = source && source->sa_family ? bind_to(id, source)
						    : bind_to_any(id, destination->sa_family);
	if (error)
		return error;
	if (id->state != CM_BOUND || route->src_addr.sa_family != destination->sa_family)
		return EINVAL;
	set_addresses(route, destination);
	if (!cm_address_is_local(&route->dst_addr))
		return report(id, RDMA_CM_EVENT_ADDR_ERROR, -EHOSTUNREACH);
	error = cm_device_attach(id);
	if (error)
		return report(id, RDMA_CM_EVENT_ADDR_ERROR, -error);
	route->addr.ibaddr.dgid = route->addr.ibaddr.sgid;
	return resolved(id, RDMA_CM_EVENT_ADDR_RESOLVED, CM_ADDR_RESOLVED);
}

SIB_EXPORT int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *source, struct sockaddr *destination,
				 int timeout_ms)
{
	(void)timeout_ms;
	cm_lock();
	int error = resolve_address(cm_id_of(id), source, destination);
	cm_unlock();
	return cm_complete(cm_id_of(id), error);
}

/* An address names no one process, so the route leads back to this one until the peer replies. */
static int resolve_route(struct cm_id *id)
{
	struct cm_endpoint self = cm_device_endpoint();
	struct ibv_port_attr port;

	if (id->state != CM_ADDR_RESOLVED)
		return EINVAL;
	if (ibv_query_port(id->public.verbs, CM_PORT_NUM, &port) || port.state != IBV_PORT_ACTIVE)
		return report(id, RDMA_CM_EVENT_ROUTE_ERROR, -ENETDOWN);
	cm_route_to(id, &self);
	return resolved(id, RDMA_CM_EVENT_ROUTE_RESOLVED, CM_ROUTE_RESOLVED);
}

SIB_EXPORT int rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms)
{
	cm_lock();
	int error = timeout_ms ? resolve_route(cm_id_of(id)) : EINVAL;
	cm_unlock();
	return cm_complete(cm_id_of(id), error);
}
