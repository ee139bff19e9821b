/* Preloaded, this leaves out the last byte of the kind of transfer that $PLANTED_BUG names. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include <dat2/udat.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static DAT_LMR_TRIPLET *shortened(const char *bug, DAT_LMR_TRIPLET *local)
{
	local->segment_length -= strcmp(getenv("PLANTED_BUG"), bug) == 0;
	return local;
}

DAT_RETURN dat_ep_post_send(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local, DAT_DTO_COOKIE cookie,
			    DAT_COMPLETION_FLAGS flags)
{
	return REAL(dat_ep_post_send)(ep, count, shortened("send", local), cookie, flags);
}

DAT_RETURN dat_ep_post_rdma_write(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local,
				  DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
				  DAT_COMPLETION_FLAGS flags)
{
	return REAL(dat_ep_post_rdma_write)(ep, count, shortened("write", local), cookie, remote, flags);
}

DAT_RETURN dat_ep_post_rdma_read(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local,
				 DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
				 DAT_COMPLETION_FLAGS flags)
{
	return REAL(dat_ep_post_rdma_read)(ep, count, shortened("read", local), cookie, remote, flags);
}
