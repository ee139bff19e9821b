/* Plants the bug that $PLANTED names in a real provider's dat_pz_create. */
#include <dat2/udat.h>
#include <dlfcn.h>
#include <ifaddrs.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Has the ledger count this library as provider code. */
const int dtestx_provider_code = 1;

static void *volatile kept;

static int planted(const char *bug)
{
	return strcmp(getenv("PLANTED"), bug) == 0;
}

__attribute__((noinline)) static void fall_over(void)
{
	*(volatile int *)8 = 0;
}

static volatile int bottom = -1;

__attribute__((noinline)) static int recurse(int depth)
{
	volatile char frame[512] = {0};

	return depth == bottom ? 0 : recurse(depth + 1) + frame[0];
}

static void *worker(void *unused)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL); /* as the providers' threads do */
	if (planted("thread-crash"))
		fall_over();
	if (planted("thread-overflow"))
		recurse(0);
	if (planted("hang") && write(STDOUT_FILENO, "hung\n", 5) < 0)
		abort();
	for (;;)
		pause();
	return unused;
}

DAT_RETURN dat_pz_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE *pz)
{
	__typeof__(&dat_pz_create) real = dlsym(RTLD_NEXT, "dat_pz_create");
	pthread_t thread;

	if (planted("call-crash"))
		fall_over();
	if (planted("call-abort"))
		abort();
	if (planted("stray-close")) {
		int fd = dup(STDOUT_FILENO);

		close(fd);
		close(fd);
		close(-1); /* harmless */
		return real(ia, pz);
	}
	if (planted("lists")) {
		struct ifaddrs *freed, *leaked;

		if (getifaddrs(&freed) || getifaddrs(&leaked))
			abort();
		freeifaddrs(freed);
		return real(ia, pz);
	}
	pthread_create(&thread, NULL, worker, NULL);
	if (!planted("leaks"))
		pthread_join(thread, NULL);
	kept = realloc(malloc(10), 123);
	socket(AF_UNIX, SOCK_STREAM, 0);
	return real(ia, pz);
}
