/* Preloaded on one side, this plants the bug that $PLANTED_BUG names in a call that one end of a connection
 * makes. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include <dat2/udat.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static int planted(const char *bug)
{
	const char *chosen = getenv("PLANTED_BUG");

	return chosen && strcmp(chosen, bug) == 0;
}

/* With "dialect", remote keys have a form of their own, which only this side understands. */
static DAT_RMR_CONTEXT dialect(void)
{
	return planted("dialect") ? 0x5a00 : 0;
}

DAT_RETURN dat_lmr_create(DAT_IA_HANDLE ia, DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION region, DAT_VLEN length,
			  DAT_PZ_HANDLE pz, DAT_MEM_PRIV_FLAGS privileges, DAT_VA_TYPE addressing,
			  DAT_LMR_HANDLE *lmr, DAT_LMR_CONTEXT *local, DAT_RMR_CONTEXT *remote,
			  DAT_VLEN *size, DAT_VADDR *address)
{
	DAT_RETURN status = REAL(dat_lmr_create)(ia, type, region, length, pz, privileges, addressing, lmr,
						 local, remote, size, address);

	*remote ^= dialect();
	return status;
}

DAT_RETURN dat_ep_post_rdma_write(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *iov,
				  DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *given,
				  DAT_COMPLETION_FLAGS flags)
{
	DAT_RMR_TRIPLET remote = *given;

	remote.rmr_context ^= dialect();
	remote.virtual_address += planted("write-off-by-one");
	return REAL(dat_ep_post_rdma_write)(ep, count, iov, cookie, &remote, flags);
}

DAT_RETURN dat_ep_post_recv(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *iov, DAT_DTO_COOKIE cookie,
			    DAT_COMPLETION_FLAGS flags)
{
	if (count > 0 && planted("receive-off-by-one"))
		iov->virtual_address--;
	return REAL(dat_ep_post_recv)(ep, count, iov, cookie, flags);
}

DAT_RETURN dat_cr_accept(DAT_CR_HANDLE cr, DAT_EP_HANDLE ep, DAT_COUNT size, const DAT_PVOID data)
{
	if (planted("refuse"))
		return dat_cr_reject(cr, 0, NULL);
	return REAL(dat_cr_accept)(cr, ep, size, data);
}

/* These strike only a process that has never connected, which a run in one process does not have. */
static int connected;

DAT_RETURN dat_ep_connect(DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR address, DAT_CONN_QUAL qualifier,
			  DAT_TIMEOUT timeout, DAT_COUNT size, const DAT_PVOID data, DAT_QOS qos,
			  DAT_CONNECT_FLAGS flags)
{
	connected = 1;
	return REAL(dat_ep_connect)(ep, address, qualifier, timeout, size, data, qos, flags);
}

DAT_RETURN dat_ep_post_send(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *iov, DAT_DTO_COOKIE cookie,
			    DAT_COMPLETION_FLAGS flags)
{
	if (!connected && planted("passive-crash"))
		abort();
	if (!connected && planted("passive-cookie"))
		cookie.as_64++;
	return REAL(dat_ep_post_send)(ep, count, iov, cookie, flags);
}
