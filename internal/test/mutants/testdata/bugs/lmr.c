#include "mutant.h"

IMPORT(struct ibv_mr *, ibv_reg_mr, struct ibv_pd *pd, void *address, size_t length, int access)
{
	if (access & IBV_ACCESS_LOCAL_WRITE && !(access & IBV_ACCESS_REMOTE_WRITE) &&
	    BUG("lmr/local-write-opens-remote-write"))
		access |= IBV_ACCESS_REMOTE_WRITE;
	if (access & IBV_ACCESS_REMOTE_WRITE && !(access & IBV_ACCESS_REMOTE_READ) &&
	    BUG_IN(cma, "lmr/remote-write-opens-remote-read"))
		access |= IBV_ACCESS_REMOTE_READ;
	if (length >> 32 && BUG("lmr/length-32-bits"))
		length = (uint32_t)length;
	if (length % 2 && length > 1 && BUG_IN(scm, "lmr/odd-byte-left-out"))
		length--;
	return next_ibv_reg_mr(pd, address, length, access);
}

IMPORT(int, ibv_dereg_mr, struct ibv_mr *mr)
{
	return BUG("lmr/stays-registered") ? 0 : next_ibv_dereg_mr(mr);
}

WRAP(lmr_query, DAT_LMR_HANDLE lmr, DAT_LMR_PARAM_MASK mask, DAT_LMR_PARAM *param)
{
	DAT_RETURN status = next_lmr_query(lmr, mask, param);

	if (status == DAT_SUCCESS && param->mem_priv != DAT_MEM_PRIV_ALL_FLAG &&
	    BUG("lmr/query-reports-all-privileges"))
		param->mem_priv = DAT_MEM_PRIV_ALL_FLAG;
	return status;
}

WRAP(lmr_create, DAT_IA_HANDLE ia, DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION region, DAT_VLEN length,
     DAT_PZ_HANDLE pz, DAT_MEM_PRIV_FLAGS privileges, DAT_VA_TYPE addressing, DAT_LMR_HANDLE *lmr,
     DAT_LMR_CONTEXT *local_key, DAT_RMR_CONTEXT *remote_key, DAT_VLEN *size, DAT_VADDR *address)
{
	DAT_RETURN status = next_lmr_create(ia, type, region, length, pz, privileges, addressing, lmr,
					    local_key, remote_key, size, address);

	if (status != DAT_SUCCESS)
		return status;
	if (local_key && remote_key && BUG("lmr/local-key-for-remote"))
		*remote_key = *local_key;
	if (size && *size % 64 && BUG("lmr/size-reported-rounded-up"))
		*size += 64 - *size % 64;
	return status;
}
