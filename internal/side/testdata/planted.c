/* Preloaded, this plants the bug that $PLANTED_BUG names in the real provider's extension calls. */
#include <dlfcn.h>
#include <netinet/in.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <dat2/udat.h>

#include <dat2/dat_ib_extensions.h>

/* Every argument of an extension call fits a word. These are the places of those that matter. */
enum { COMPARE = 0, ADDEND = 0, LOCAL_IOV = 1, IMMEDIATE = 4, ARGUMENTS = 7 };

static int planted(const char *bug)
{
	const char *chosen = getenv("PLANTED_BUG");
	return chosen && strcmp(chosen, bug) == 0;
}

static void flip_last_byte(const DAT_LMR_TRIPLET *iov)
{
	((char *)(uintptr_t)iov->virtual_address)[iov->segment_length - 1] ^= 1;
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
