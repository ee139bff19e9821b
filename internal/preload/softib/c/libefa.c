/* libefa's own calls. */
#include "objects.h"

#if HAS_WR_CALLS
#include <infiniband/efadv.h>

#define END_OF(type, field) (offsetof(type, field) + sizeof(((type *)NULL)->field))
#define CAN_RETRY_RNR (1u << 1)

static int check(const void *object, bool arguments_are_valid)
{
	if (object && sib.profile.driver != SIB_EFA)
		return errno = EOPNOTSUPP;
	return object && arguments_are_valid ? 0 : (errno = EINVAL);
}

SIB_EXPORT int efadv_query_device(struct ibv_context *context, struct efadv_device_attr *attr, uint32_t size)
{
	struct efadv_device_attr all = {
		.max_sq_wr = sib.profile.max_qp_wr,
		.max_rq_wr = sib.profile.max_qp_wr,
		.max_sq_sge = sib.profile.max_sge,
		.max_rq_sge = sib.profile.max_sge,
		.inline_buf_size = sib.profile.max_inline,
		.device_caps = CAN_RETRY_RNR,
	};
	int error = check(context_of(context), size >= END_OF(struct efadv_device_attr, inline_buf_size));

	if (!error)
		copy_out(attr, size, &all, sizeof(all));
	return error;
}

SIB_EXPORT int efadv_query_ah(struct ibv_ah *handle, struct efadv_ah_attr *attr, uint32_t size)
{
	struct ah *ah = ah_of(handle);
	int error = check(ah, size >= END_OF(struct efadv_ah_attr, ahn));

	if (!error)
		copy_out(attr, size, &(struct efadv_ah_attr){.ahn = ah->address.lid}, sizeof(*attr));
	return error;
}

/* Later releases of libefa have options behind the type, and the device has none of them. */
static bool asks_for_type_alone(const struct efadv_qp_init_attr *attr, uint32_t size)
{
	const size_t known = END_OF(struct efadv_qp_init_attr, driver_qp_type);

	for (size_t i = known; i < size; i++)
		if (((const char *)attr)[i])
			return false;
	return size >= known && !attr->comp_mask;
}

static int check_srd(struct ibv_context *context, bool arguments_are_valid, uint32_t driver_type)
{
	int error = check(context_of(context), arguments_are_valid);

	return error || driver_type == EFADV_QP_DRIVER_TYPE_SRD ? error : (errno = EOPNOTSUPP);
}

SIB_EXPORT struct ibv_qp *efadv_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
					     struct efadv_qp_init_attr *efa, uint32_t size)
{
	bool valid = attr->qp_type == QPT_SRD && asks_for_type_alone(efa, size);

	if (check_srd(context, valid, valid ? efa->driver_qp_type : 0))
		return NULL;
	return qp_create(context, attr, true);
}

SIB_EXPORT struct ibv_qp *efadv_create_driver_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr,
						 uint32_t driver_type)
{
	if (check_srd(pd ? pd->context : NULL, attr->qp_type == QPT_SRD, driver_type))
		return NULL;
	return qp_create_plain(pd, attr, true);
}
#endif
