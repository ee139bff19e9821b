/* rdma_getaddrinfo. The real one needs the kernel's device before it looks anything up. */
#include "cm.h"

#include <netdb.h>

static int copy_address(struct sockaddr **to, socklen_t *to_size, const struct sockaddr *from, socklen_t size)
{
	if (*to || !from || !size)
		return 0;
	*to = malloc(size);
	if (!*to)
		return -1;
	memcpy(*to, from, size);
	*to_size = size;
	return 0;
}

/* Returns getaddrinfo's codes, as the real library does. */
static int look_up(const char *node, const char *service, const struct rdma_addrinfo *hints,
		   struct rdma_addrinfo *info)
{
	bool passive = hints->ai_flags & RAI_PASSIVE;
	struct addrinfo *found,
		wanted = {
			.ai_flags = (passive ? AI_PASSIVE : 0) |
				    (hints->ai_flags & RAI_NUMERICHOST ? AI_NUMERICHOST : 0),
			.ai_family = hints->ai_flags & RAI_FAMILY ? hints->ai_family : AF_UNSPEC,
			.ai_socktype = info->ai_qp_type == IBV_QPT_UD ? SOCK_DGRAM : SOCK_STREAM,
		};
	int result = getaddrinfo(node, service, &wanted, &found);

	if (result)
		return result;
	info->ai_family = found->ai_family;
	if (passive)
		result = copy_address(&info->ai_src_addr, &info->ai_src_len, found->ai_addr,
				      found->ai_addrlen);
	else
		result = copy_address(&info->ai_dst_addr, &info->ai_dst_len, found->ai_addr,
				      found->ai_addrlen);
	freeaddrinfo(found);
	return result;
}

/* The QP type and the port space each imply the other. */
static void choose_service(const struct rdma_addrinfo *hints, struct rdma_addrinfo *info)
{
	bool datagram = hints->ai_qp_type == IBV_QPT_UD || hints->ai_port_space == RDMA_PS_UDP ||
			hints->ai_port_space == RDMA_PS_IPOIB;

	info->ai_flags = hints->ai_flags;
	info->ai_family = hints->ai_family;
	info->ai_qp_type = hints->ai_qp_type ? hints->ai_qp_type : datagram ? IBV_QPT_UD : IBV_QPT_RC;
	info->ai_port_space = hints->ai_port_space ? hints->ai_port_space
			      : datagram	   ? RDMA_PS_UDP
						   : RDMA_PS_TCP;
}

SIB_EXPORT int rdma_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints,
				struct rdma_addrinfo **out)
{
	static const struct rdma_addrinfo no_hints;

	if (!node && !service && !hints)
		return cm_result(EINVAL);
	if (!hints)
		hints = &no_hints;

	struct rdma_addrinfo *info = calloc(1, sizeof(*info));
	if (!info)
		return -1;
	choose_service(hints, info);

	int result = node || service ? look_up(node, service, hints, info) : 0;
	if (!result)
		result = copy_address(&info->ai_src_addr, &info->ai_src_len, hints->ai_src_addr,
				      hints->ai_src_len);
	if (!result)
		result = copy_address(&info->ai_dst_addr, &info->ai_dst_len, hints->ai_dst_addr,
				      hints->ai_dst_len);
	if (result)
		rdma_freeaddrinfo(info);
	else
		*out = info;
	return result;
}

SIB_EXPORT void rdma_freeaddrinfo(struct rdma_addrinfo *info)
{
	if (!info)
		return;
	free(info->ai_src_addr);
	free(info->ai_dst_addr);
	free(info);
}
