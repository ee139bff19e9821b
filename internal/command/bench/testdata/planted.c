/* Preloaded, this plants the bug that $PLANTED_BUG names in the calls to a real provider. */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <netinet/in.h>

#include <dat2/udat.h>

#include <dat2/dat_ib_extensions.h>

#define REAL(name)                                                                                           \
	static __typeof__(name) *real;                                                                       \
	if (!real)                                                                                           \
	real = dlsym(RTLD_NEXT, #name)

enum {
	/* One transfer in mid-run is spoilt: the one with this number, among those of this size. */
	VICTIM = 7,
	VICTIM_SIZE = 1000,
	/* Every argument of an extension call fits a word, and the first is the addend of a fetch-and-add. */
	EXTENSION_ARGUMENTS = 7,
	/* A longer gap between two sends is a pause, and no round trip. */
	LONGEST_TRIP_NS = 20000,
	/* This is far more than the noise of a busy machine. */
	DELAY_NS = 20000000,
};

static int corrupts, slows, drops, delays;

__attribute__((constructor)) static void choose(void)
{
	const char *bug = getenv("PLANTED_BUG") ?: "";

	corrupts = !strcmp(bug, "corrupt");
	slows = !strcmp(bug, "slow");
	drops = !strcmp(bug, "drop");
	delays = !strcmp(bug, "delay");
}

static int is_victim(DAT_COUNT segments, const DAT_LMR_TRIPLET *iov)
{
	static int seen;

	return segments == 1 && iov->segment_length == VICTIM_SIZE && seen++ == VICTIM;
}

static void maybe_flip(DAT_COUNT segments, const DAT_LMR_TRIPLET *iov)
{
	if (corrupts && is_victim(segments, iov))
		((char *)(uintptr_t)iov->virtual_address)[VICTIM_SIZE / 2] ^= 1;
}

static int64_t now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

/*
 * Makes a ping-pong take 20% longer on any machine. Each side adds a tenth of the old round trip, and
 * the gap that it sees has the other's tenth in it. Without the bug it reads the clock all the same.
 */
static void maybe_dawdle(void)
{
	static int64_t last, debt;
	int64_t began = now();

	if (slows && began - last < LONGEST_TRIP_NS)
		debt += (began - last) / 11;
	for (last = began; last - began < debt;)
		last = now();
	debt -= last - began;
}

static void maybe_delay(void)
{
	if (delays)
		nanosleep(&(struct timespec){.tv_nsec = DELAY_NS}, NULL);
}

DAT_RETURN dat_ep_post_send(DAT_EP_HANDLE ep, DAT_COUNT segments, DAT_LMR_TRIPLET *iov, DAT_DTO_COOKIE cookie,
			    DAT_COMPLETION_FLAGS flags)
{
	REAL(dat_ep_post_send);
	if (drops && is_victim(segments, iov))
		return DAT_SUCCESS;
	maybe_flip(segments, iov);
	maybe_dawdle();
	maybe_delay();
	return real(ep, segments, iov, cookie, flags);
}

DAT_RETURN dat_ep_post_rdma_write(DAT_EP_HANDLE ep, DAT_COUNT segments, DAT_LMR_TRIPLET *iov,
				  DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
				  DAT_COMPLETION_FLAGS flags)
{
	REAL(dat_ep_post_rdma_write);
	maybe_flip(segments, iov);
	maybe_delay();
	return real(ep, segments, iov, cookie, remote, flags);
}

DAT_RETURN dat_ep_post_rdma_read(DAT_EP_HANDLE ep, DAT_COUNT segments, DAT_LMR_TRIPLET *iov,
				 DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
				 DAT_COMPLETION_FLAGS flags)
{
	DAT_RMR_TRIPLET shifted = *remote;

	REAL(dat_ep_post_rdma_read);
	shifted.virtual_address += corrupts && is_victim(segments, iov);
	return real(ep, segments, iov, cookie, &shifted, flags);
}

DAT_RETURN dat_extension_op(DAT_HANDLE handle, DAT_EXTENDED_OP op, ...)
{
	static int adds;
	uint64_t a[EXTENSION_ARGUMENTS];
	va_list list;

	REAL(dat_extension_op);
	va_start(list, op);
	for (int i = 0; i < EXTENSION_ARGUMENTS; i++)
		a[i] = va_arg(list, uint64_t);
	va_end(list);
	a[0] += corrupts && op == DAT_IB_FETCH_AND_ADD_OP && adds++ == VICTIM;
	return real(handle, op, a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
}
