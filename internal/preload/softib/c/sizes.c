/* How deep mlx4 and mlx5 make a queue, and how much memory it pins. Other profiles give what was asked. */
#include "objects.h"

#define SEGMENT 16 /* the unit of a work request, and the size of an SGE in it */
#define BLOCK 64
#define INLINE_HEADER 4
#define CQE_BYTES 64
#define MLX4_PREFETCH 2048
#define MLX5_BIND_SEGMENTS 12
#define DATAGRAM_SEGMENTS 3

static uint32_t power_of_two(uint32_t least)
{
	return least > 1 ? 2u << (31 - __builtin_clz(least - 1)) : 1;
}

/* A control segment, then the address or the remote key, then the data. No inline piece crosses a block. */
static uint32_t mlx4_stride(const struct ibv_qp_cap *cap, enum ibv_qp_type type)
{
	uint32_t header = SEGMENT * (1 + (type == IBV_QPT_UD ? DATAGRAM_SEGMENTS : 1));
	uint32_t pieces = howmany(header % BLOCK + cap->max_inline_data, BLOCK - INLINE_HEADER);
	uint32_t data = MAX(cap->max_send_sge * SEGMENT, cap->max_inline_data + pieces * INLINE_HEADER);

	return power_of_two(MAX(header + data, BLOCK));
}

/* A QP that names no operations leaves room for the largest, which binds a memory window. */
static uint32_t mlx5_header_segments(const struct ibv_qp_init_attr_ex *attr)
{
	const uint64_t atomics = WITH(ATOMIC_CMP_AND_SWP) | WITH(ATOMIC_FETCH_AND_ADD);
	uint32_t xrc = attr->qp_type == IBV_QPT_XRC_SEND;

	if (attr->qp_type == IBV_QPT_UD)
		return 1 + DATAGRAM_SEGMENTS;
	if (!(attr->comp_mask & ATTR_SEND_OPS))
		return xrc + MLX5_BIND_SEGMENTS;
	if (send_ops_of(attr) & atomics)
		return xrc + 3;
	return xrc + (send_ops_of(attr) & ~opcodes_of(IBV_QPT_UD) ? 2 : 1);
}

static uint64_t size_mlx4_sends(struct ibv_qp_cap *cap, enum ibv_qp_type type)
{
	uint32_t stride = mlx4_stride(cap, type), spare = MLX4_PREFETCH / stride + 1;
	uint32_t entries = power_of_two(cap->max_send_wr + spare);

	cap->max_send_wr = entries - spare;
	return (uint64_t)entries * stride;
}

static uint64_t size_mlx5_sends(struct ibv_qp_cap *cap, const struct ibv_qp_init_attr_ex *attr)
{
	uint32_t inlined = cap->max_inline_data ? cap->max_inline_data + INLINE_HEADER : 0;
	uint32_t data = MAX(cap->max_send_sge * SEGMENT, inlined);
	uint32_t stride = roundup(mlx5_header_segments(attr) * SEGMENT + data, BLOCK);
	uint32_t bytes = cap->max_send_wr ? power_of_two(cap->max_send_wr * stride) : 0;

	cap->max_send_wr = bytes / stride;
	return bytes;
}

static uint64_t size_receives(struct ibv_qp_cap *cap)
{
	uint32_t stride = power_of_two(MAX(cap->max_recv_sge, 1) * SEGMENT);

	if (!cap->max_recv_wr)
		return 0;
	cap->max_recv_wr = power_of_two(cap->max_recv_wr);
	if (sib.profile.driver == SIB_MLX5)
		cap->max_recv_wr = MAX(cap->max_recv_wr, BLOCK / stride);
	return (uint64_t)cap->max_recv_wr * stride;
}

uint64_t size_qp(struct ibv_qp_cap *cap, const struct ibv_qp_init_attr_ex *attr)
{
	if (!is_mellanox() || attr->qp_type == IBV_QPT_XRC_RECV)
		return 0;
	uint64_t sends = sib.profile.driver == SIB_MLX4 ? size_mlx4_sends(cap, attr->qp_type)
							: size_mlx5_sends(cap, attr);

	return sends + size_receives(cap);
}

uint64_t size_cq(int *depth)
{
	if (!is_mellanox())
		return 0;
	*depth = power_of_two(*depth + 1) - 1;
	return (uint64_t)(*depth + 1) * CQE_BYTES;
}

uint64_t size_srq(struct ibv_srq_attr *attr)
{
	if (!is_mellanox())
		return 0;
	/* mlx5 keeps as many again in reserve. */
	uint64_t entries = power_of_two(attr->max_wr * (sib.profile.driver == SIB_MLX5 ? 2 : 1) + 1);

	attr->max_wr = power_of_two(attr->max_wr + 1) - 1;
	return entries * power_of_two((1 + attr->max_sge) * SEGMENT);
}
