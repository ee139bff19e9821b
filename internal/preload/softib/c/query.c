/* What the device and its port say of themselves. */
#include <endian.h>

#include "objects.h"
#include "quirks.h"

#define PHYSICAL_POLLING 2
#define PHYSICAL_LINK_UP 5
#define WIDTH_4X 2
#define SPEED_EDR 32
#define ACK_DELAY 15

/* libibverbs exports this to its own tools, and declares it in no public header. */
int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned int index, int *type);

/* No partition reads the same in both byte orders, apart from the default one. */
static const uint16_t pkeys[] = {0xffff, 0x8102, 0x8201};

enum ibv_mtu port_mtu(void)
{
	return __builtin_ctz(sib.profile.mtu_bytes / 128);
}

/* The GID table has one entry. */
static int check(struct ibv_context *context, uint32_t port, uint32_t index)
{
	bool exists = port - PORT_NUMBER <= sib_quirks.further_ports;

	return context_of(context) && exists && index == 0 ? 0 : (errno = EINVAL);
}

unsigned int device_capabilities(void)
{
	unsigned int all =
		IBV_DEVICE_CURR_QP_STATE_MOD | IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID;

	if (sib.profile.driver == SIB_EFA)
		return 0;
	if (sib.profile.driver != SIB_IWARP)
		all |= IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_XRC;
	return is_mellanox() ? all : all | IBV_DEVICE_SRQ_RESIZE;
}

static struct ibv_device_attr device_attr(void)
{
	const struct sib_profile *p = &sib.profile;

	return (struct ibv_device_attr){
		.fw_ver = "1.0.0",
		.node_guid = guid_of(sib.lid),
		.sys_image_guid = guid_of(sib.lid),
		.max_mr_size = p->max_mr_size,
		.page_size_cap = ~UINT64_C(0xfff),
		.vendor_id = p->vendor_id,
		.vendor_part_id = p->part_id,
		.hw_ver = 1,
		.max_qp = p->max_qp,
		.max_qp_wr = p->max_qp_wr,
		.device_cap_flags = device_capabilities(),
		.max_sge = p->max_sge,
		.max_sge_rd = p->driver == SIB_IWARP ? 1 : p->max_sge,
		.max_cq = p->max_cq,
		.max_cqe = p->max_cqe,
		.max_mr = p->max_mr,
		.max_pd = p->max_pd,
		.max_qp_rd_atom = p->max_rd_atomic,
		.max_res_rd_atom = p->max_rd_atomic * p->max_qp,
		.max_qp_init_rd_atom = p->iwarp ? p->max_rd_atomic / 2 : p->max_rd_atomic,
		.atomic_cap = p->atomics ? IBV_ATOMIC_HCA : IBV_ATOMIC_NONE,
		.max_ah = p->max_ah,
		.max_srq = p->max_srq,
		.max_srq_wr = p->max_srq_wr,
		.max_srq_sge = p->max_sge,
		.max_pkeys = PKEYS,
		.local_ca_ack_delay = ACK_DELAY,
		.phys_port_cnt = 1 + sib_quirks.further_ports,
	};
}

void copy_out(void *to, size_t size, const void *from, size_t known)
{
	memset(to, 0, size);
	memcpy(to, from, MIN(size, known));
}

int query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
		    struct ibv_device_attr_ex *attr, size_t size)
{
	struct ibv_device_attr_ex all = {.orig_attr = device_attr()};

#if HAS_WR_CALLS
	/* Later headers call the next word phys_port_cnt_ex. */
	size_t port_count = offsetof(struct ibv_device_attr_ex, xrc_odp_caps) + sizeof(all.xrc_odp_caps);

	if (port_count < sizeof(all))
		memcpy((char *)&all + port_count, &(uint32_t){1}, sizeof(uint32_t));
#endif
	if (!context_of(context) || (input && input->comp_mask))
		return errno = EINVAL;
	all.device_cap_flags_ex = all.orig_attr.device_cap_flags;
	copy_out(attr, size, &all, sizeof(all));
	return 0;
}

SIB_EXPORT int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	if (!context_of(context))
		return errno = EINVAL;
	*attr = device_attr();
	return 0;
}

static enum ibv_port_state port_state(void)
{
	if (sib_quirks.has_port_state)
		return sib_quirks.port_state;
	if (sib.profile.port_mode == SIB_PORT_UNMANAGED)
		return IBV_PORT_INIT;
	return port_is_active() ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
}

int query_port_ex(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t size)
{
	if (check(context, port, 0))
		return EINVAL;
	bool has_lid = !sib.profile.ethernet && sib.profile.port_mode == SIB_PORT_ACTIVE;
	enum ibv_port_state state = port_state();
	struct ibv_port_attr all = {
		.state = state,
		.max_mtu = port_mtu(),
		.active_mtu = port_mtu(),
		.gid_tbl_len = 1,
		.port_cap_flags = IBV_PORT_CM_SUP,
		.max_msg_sz = sib.profile.max_message,
		.pkey_tbl_len = PKEYS,
		.lid = has_lid ? sib.lid : 0,
		.sm_lid = has_lid,
		.max_vl_num = 1,
		.active_width = WIDTH_4X,
		.active_speed = SPEED_EDR,
		.phys_state = state == IBV_PORT_DOWN ? PHYSICAL_POLLING : PHYSICAL_LINK_UP,
		.link_layer = sib.profile.ethernet ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND,
		.flags = sib.profile.ethernet ? IBV_QPF_GRH_REQUIRED : 0,
	};

	if (sib_quirks.no_link_layer)
		all.link_layer = IBV_LINK_LAYER_UNSPECIFIED;
	copy_out(attr, size, &all, sizeof(all));
	return 0;
}

SIB_EXPORT int(ibv_query_port)(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *attr)
{
	return query_port_ex(context, port, (void *)attr, offsetof(struct ibv_port_attr, port_cap_flags2));
}

SIB_EXPORT int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	if (check(context, port, index))
		return -1;
	*gid = gid_of(sib.lid);
	return 0;
}

SIB_EXPORT int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned int index, int *type)
{
	*type = 0; /* InfiniBand or RoCE v1 */
	return check(context, port, index) ? -1 : 0;
}

/* struct ibv_gid_entry and its two calls, under names of our own: not all headers have them. */
struct gid_entry {
	union ibv_gid gid;
	uint32_t index, port, is_roce, interface;
};
SIB_EXPORT int query_gid_entry(struct ibv_context *context, uint32_t port, uint32_t index,
			       struct gid_entry *entry, uint32_t flags,
			       size_t size) __asm__("_ibv_query_gid_ex");
SIB_EXPORT ssize_t query_gid_table(struct ibv_context *context, struct gid_entry *entries, size_t most,
				   uint32_t flags, size_t size) __asm__("_ibv_query_gid_table");

int query_gid_entry(struct ibv_context *context, uint32_t port, uint32_t index, struct gid_entry *entry,
		    uint32_t flags, size_t size)
{
	struct gid_entry all = {.gid = gid_of(sib.lid), .port = port, .is_roce = sib.profile.ethernet};

	if (check(context, port, index) || flags)
		return errno = EINVAL;
	copy_out(entry, size, &all, sizeof(all));
	return 0;
}

ssize_t query_gid_table(struct ibv_context *context, struct gid_entry *entries, size_t most, uint32_t flags,
			size_t size)
{
	if (!most || query_gid_entry(context, PORT_NUMBER, 0, entries, flags, size))
		return -(errno = EINVAL);
	return 1;
}

SIB_EXPORT int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
	if (check(context, port, index < 0 || index >= PKEYS))
		return -1;
	*pkey = htobe16(pkeys[index]);
	return 0;
}

SIB_EXPORT int ibv_get_pkey_index(struct ibv_context *context, uint8_t port, __be16 pkey)
{
	if (check(context, port, 0))
		return -1;
	for (int index = 0; index < PKEYS; index++)
		if (pkey == htobe16(pkeys[index]))
			return index;
	errno = ENOENT;
	return -1;
}
