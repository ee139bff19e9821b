/* IP addresses. Every address of this host belongs to the software device, and no other is reachable. */
#include "cm.h"

#include <ifaddrs.h>

static const union cm_address *view(const struct sockaddr *address)
{
	return (const union cm_address *)address;
}

/* Returns 0 for a family other than IPv4 and IPv6. */
size_t cm_address_size(const struct sockaddr *address)
{
	switch (address ? address->sa_family : AF_UNSPEC) {
	case AF_INET:
		return sizeof(struct sockaddr_in);
	case AF_INET6:
		return sizeof(struct sockaddr_in6);
	default:
		return 0;
	}
}

/* Both families keep the port in the same place. */
in_port_t cm_address_port(const struct sockaddr *address)
{
	return cm_address_size(address) ? view(address)->v4.sin_port : 0;
}

void cm_address_set_port(struct sockaddr *address, in_port_t port)
{
	((union cm_address *)address)->v4.sin_port = port;
}

bool cm_address_is_any(const struct sockaddr *address)
{
	if (address->sa_family == AF_INET6)
		return IN6_IS_ADDR_UNSPECIFIED(&view(address)->v6.sin6_addr);
	return view(address)->v4.sin_addr.s_addr == htonl(INADDR_ANY);
}

void cm_address_make_loopback(struct sockaddr *address)
{
	union cm_address *ip = (union cm_address *)address;

	if (address->sa_family == AF_INET6)
		ip->v6.sin6_addr = in6addr_loopback;
	else
		ip->v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
}

static bool is_loopback(const struct sockaddr *address)
{
	if (address->sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&view(address)->v6.sin6_addr);
	return ntohl(view(address)->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static bool same_host(const struct sockaddr *a, const struct sockaddr *b)
{
	if (a->sa_family != b->sa_family)
		return false;
	if (a->sa_family == AF_INET6)
		return IN6_ARE_ADDR_EQUAL(&view(a)->v6.sin6_addr, &view(b)->v6.sin6_addr);
	return view(a)->v4.sin_addr.s_addr == view(b)->v4.sin_addr.s_addr;
}

bool cm_address_is_local(const struct sockaddr *address)
{
	struct ifaddrs *interfaces;
	bool found = false;

	if (is_loopback(address))
		return true;
	if (getifaddrs(&interfaces))
		return false;
	for (struct ifaddrs *each = interfaces; each && !found; each = each->ifa_next)
		found = each->ifa_addr && same_host(address, each->ifa_addr);
	freeifaddrs(interfaces);
	return found;
}

SIB_EXPORT __be16 rdma_get_src_port(struct rdma_cm_id *id)
{
	return cm_address_port(rdma_get_local_addr(id));
}

SIB_EXPORT __be16 rdma_get_dst_port(struct rdma_cm_id *id)
{
	return cm_address_port(rdma_get_peer_addr(id));
}
