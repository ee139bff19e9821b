/* Preloaded, this plants the bug that $PLANTED_BUG names in the calls to a real provider. */
#include <dlfcn.h>
#include <netinet/in.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <dat2/udat.h>

#include <dat2/dat_ib_extensions.h>

/* Every argument of an extension call fits a word. These are the places of those that matter. */
enum {
	COMPARE = 0,
	ADDEND = 0,
	LOCAL_IOV = 1,
	IMMEDIATE = 4,
	ARGUMENTS = 7
};

static int planted(const char *bug)
{
	const char *chosen = getenv("PLANTED_BUG");
	return chosen && strcmp(chosen, bug) == 0;
}

static void flip_last_byte(const DAT_LMR_TRIPLET *iov)
{
	((char *)(uintptr_t)iov->virtual_address)[iov->segment_length - 1] ^= 1;
}

/* The software fabric locks no memory, so this refuses a region as a device's driver would. */
DAT_RETURN dat_lmr_create(DAT_IA_HANDLE ia, DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION region, DAT_VLEN length,
			  DAT_PZ_HANDLE pz, DAT_MEM_PRIV_FLAGS privileges, DAT_VA_TYPE addressing,
			  DAT_LMR_HANDLE *lmr, DAT_LMR_CONTEXT *local_key, DAT_RMR_CONTEXT *remote_key,
			  DAT_VLEN *size, DAT_VADDR *address)
{
	struct rlimit limit;
	if (planted("memlock") && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && length > limit.rlim_cur)
		return DAT_INSUFFICIENT_RESOURCES;
	__typeof__(dat_lmr_create) *real = dlsym(RTLD_NEXT, "dat_lmr_create");
	return real(ia, type, region, length, pz, privileges, addressing, lmr, local_key, remote_key, size,
		    address);
}

/* The C tool's server calls this right after the address exchange. */
DAT_RETURN dat_psp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE evd, DAT_PSP_FLAGS flags,
			  DAT_PSP_HANDLE *psp)
{
	if (planted("late-server"))
		sleep(1);
	__typeof__(dat_psp_create) *real = dlsym(RTLD_NEXT, "dat_psp_create");
	return real(ia, qualifier, evd, flags, psp);
}

DAT_RETURN dat_extension_op(DAT_HANDLE handle, DAT_EXTENDED_OP op, ...)
{
	uint64_t a[ARGUMENTS];
	va_list list;
	va_start(list, op);
	for (int i = 0; i < ARGUMENTS; i++)
		a[i] = va_arg(list, uint64_t);
	va_end(list);

	if (op == DAT_IB_CMP_AND_SWAP_OP && planted("top-bit"))
		a[COMPARE] |= 1ULL << 63;
	if (op == DAT_IB_FETCH_AND_ADD_OP && planted("narrow-add"))
		a[ADDEND] &= UINT32_MAX;
	if (op == DAT_IB_RDMA_WRITE_IMMED_OP && planted("narrow-immediate"))
		a[IMMEDIATE] &= UINT16_MAX;
	if ((op == DAT_IB_RDMA_WRITE_IMMED_OP || op == DAT_IB_UD_SEND_OP) && planted("last-byte"))
		flip_last_byte((const DAT_LMR_TRIPLET *)(uintptr_t)a[LOCAL_IOV]);
	if (op == DAT_IB_UD_CM_FREE_OP && planted("idle-cm-free"))
		return DAT_SUCCESS;
	if (op == DAT_IB_UD_AH_FREE_OP && planted("failing-ah-free"))
		return DAT_INTERNAL_ERROR;
	if (planted("crash"))
		abort();
	while (planted("hang"))
		pause();

	__typeof__(dat_extension_op) *real = dlsym(RTLD_NEXT, "dat_extension_op");
	return real(handle, op, a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
}
