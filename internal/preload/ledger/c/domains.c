/* Wrappers: protection domains, memory regions and address handles. */
#include "wrapper.h"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

EXPORT struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	WRAP(ibv_alloc_pd, {KIND_CONTEXT, context});
	struct ibv_pd *pd = admit(&call) ? REAL(ibv_alloc_pd)(context) : NULL;

	if (pd)
		context_watch(&call, context);
	return end_create(&call, KIND_PD, pd);
}

EXPORT int ibv_dealloc_pd(struct ibv_pd *pd)
{
	WRAP(ibv_dealloc_pd, {KIND_PD, pd});
	return end_destroy(&call, admit_destroy(&call) ? REAL(ibv_dealloc_pd)(pd) : 0);
}

static struct ibv_mr *end_registration(struct wrapped *call, struct ibv_mr *mr, size_t length,
				       unsigned access)
{
	call->size = length;
	if (!call->nested) {
		LOCKED();
		attributes.mr_access = access;
		attributes.mr_length = length;
	}
	return end_create(call, KIND_MR, mr);
}

EXPORT struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access)
{
	WRAP(ibv_reg_mr, {KIND_PD, pd});
	struct ibv_mr *mr = admit(&call) ? REAL(ibv_reg_mr)(pd, address, length, access) : NULL;

	return end_registration(&call, mr, length, access);
}

EXPORT struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
				      int access)
{
	WRAP(ibv_reg_mr_iova, {KIND_PD, pd});
	struct ibv_mr *mr = admit(&call) ? REAL(ibv_reg_mr_iova)(pd, address, length, iova, access) : NULL;

	return end_registration(&call, mr, length, access);
}

EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
				       unsigned access)
{
	WRAP(ibv_reg_mr_iova2, {KIND_PD, pd});
	struct ibv_mr *mr = admit(&call) ? REAL(ibv_reg_mr_iova2)(pd, address, length, iova, access) : NULL;

	return end_registration(&call, mr, length, access);
}

EXPORT int ibv_dereg_mr(struct ibv_mr *mr)
{
	WRAP(ibv_dereg_mr, {KIND_MR, mr});
	return end_destroy(&call, admit_destroy(&call) ? REAL(ibv_dereg_mr)(mr) : 0);
}

EXPORT struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	WRAP(ibv_create_ah, {KIND_PD, pd});
	if (attr && !call.nested) {
		LOCKED();
		attributes.ah = *attr;
	}
	return end_create(&call, KIND_AH, admit(&call) ? REAL(ibv_create_ah)(pd, attr) : NULL);
}

EXPORT struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh,
					    uint8_t port)
{
	WRAP(ibv_create_ah_from_wc, {KIND_PD, pd});
	return end_create(&call, KIND_AH,
			  admit(&call) ? REAL(ibv_create_ah_from_wc)(pd, wc, grh, port) : NULL);
}

EXPORT int ibv_destroy_ah(struct ibv_ah *ah)
{
	WRAP(ibv_destroy_ah, {KIND_AH, ah});
	return end_destroy(&call, admit_destroy(&call) ? REAL(ibv_destroy_ah)(ah) : 0);
}
