/* Preloaded, this plants the bug that $PLANTED_BUG names in the calls to a real provider. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include <dat2/udat.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static int is_bug(const char *name)
{
	const char *bug = getenv("PLANTED_BUG");

	return bug && !strcmp(bug, name);
}

DAT_RETURN dat_ep_post_rdma_read(DAT_EP_HANDLE ep, DAT_COUNT segments, DAT_LMR_TRIPLET *local,
				 DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
				 DAT_COMPLETION_FLAGS flags)
{
	DAT_RMR_TRIPLET source = *remote;

	if (is_bug("short-read") && segments > 1)
		source.segment_length -= local[--segments].segment_length;
	return REAL(dat_ep_post_rdma_read)(ep, segments, local, cookie, &source, flags);
}

/* Closing the adapter frees the dispatcher, so nothing is left in the end. */
DAT_RETURN dat_evd_free(DAT_EVD_HANDLE evd)
{
	return is_bug("kept-evd") ? DAT_SUCCESS : REAL(dat_evd_free)(evd);
}
