/* GUIDs, GIDs, address vectors and address handles. */
#include <endian.h>

#include "objects.h"
#include "quirks.h"

#define LINK_LOCAL_PREFIX UINT64_C(0xfe80000000000000)
#define GUID_BASE                                                                                            \
	UINT64_C(0x0a02c90300a10000) /* locally administered; the low 16 bits are the node's LID             \
				      */
#define LID_MASK UINT64_C(0xffff)
#define MAX_SL 15
#define FLOW_LABEL_BITS 20
#define FLOW_LABEL_MASK ((1u << FLOW_LABEL_BITS) - 1)

__be64 guid_of(uint16_t lid)
{
	return htobe64(sib.profile.short_gid ? 1u + lid % 15 : GUID_BASE | lid);
}

union ibv_gid gid_of(uint16_t lid)
{
	uint64_t prefix = sib_quirks.subnet_prefix ? sib_quirks.subnet_prefix : LINK_LOCAL_PREFIX;

	return (union ibv_gid){.global = {htobe64(prefix), guid_of(lid)}};
}

int address_resolve(struct address *address, const struct ibv_ah_attr *attr)
{
	if (attr->port_num != PORT_NUMBER || attr->sl > MAX_SL)
		return EINVAL;
	if (attr->is_global ? attr->grh.sgid_index != 0 : sib.profile.ethernet)
		return EINVAL;
	*address = (struct address){.lid = attr->dlid, .sl = attr->sl, .global = attr->is_global};
	if (!attr->is_global)
		return 0;
	if (sib.profile.ethernet)
		address->lid = be64toh(attr->grh.dgid.global.interface_id) & LID_MASK;
	union ibv_gid gid = gid_of(address->lid);
	if (memcmp(&gid, &attr->grh.dgid, sizeof(gid)) != 0)
		address->lid = 0;
	address->hop_limit = attr->grh.hop_limit;
	address->flow = attr->grh.traffic_class << FLOW_LABEL_BITS | (attr->grh.flow_label & FLOW_LABEL_MASK);
	return 0;
}

SIB_EXPORT struct ibv_ah *ibv_create_ah(struct ibv_pd *domain, struct ibv_ah_attr *attr)
{
	struct address address;

	sib_lock();
	struct pd *pd = pd_of(domain);
	if (!pd || address_resolve(&address, attr))
		return sib_unlock_made(NULL, EINVAL);
	struct ah *ah = object_new(KIND_AH, sizeof(*ah), pd->object.context);
	if (!ah)
		return sib_unlock_made(NULL, ENOMEM);
	ah->verbs = (struct ibv_ah){.context = verbs_of(&ah->object), .pd = domain};
	ah->address = address;
	ah->pd = pd;
	pd->object.users++;
	return sib_unlock_made(&ah->verbs, 0);
}

void ah_destroy(struct object *object)
{
	container_of(object, struct ah, object)->pd->object.users--;
	object_free(object);
}

SIB_EXPORT int ibv_destroy_ah(struct ibv_ah *handle)
{
	sib_lock();
	return sib_unlock_with(object_destroy(ah_of(handle), ah_destroy));
}

SIB_EXPORT int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port, struct ibv_wc *wc,
				   struct ibv_grh *grh, struct ibv_ah_attr *attr)
{
	if (!context_of(context) || port != PORT_NUMBER) {
		errno = EINVAL;
		return -1;
	}
	*attr = (struct ibv_ah_attr){.dlid = wc->slid, .sl = wc->sl, .port_num = port};
	if (wc->wc_flags & IBV_WC_GRH) {
		uint32_t flow = be32toh(grh->version_tclass_flow);

		attr->is_global = 1;
		attr->grh = (struct ibv_global_route){
			.dgid = grh->sgid,
			.flow_label = flow & FLOW_LABEL_MASK,
			.traffic_class = flow >> FLOW_LABEL_BITS,
			.hop_limit = grh->hop_limit,
		};
	}
	return 0;
}

SIB_EXPORT struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh,
						uint8_t port)
{
	struct ibv_ah_attr attr;

	return ibv_init_ah_from_wc(pd ? pd->context : NULL, port, wc, grh, &attr) ? NULL
										  : ibv_create_ah(pd, &attr);
}
