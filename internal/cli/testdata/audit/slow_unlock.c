/*
 * Stands in for a preemption: a thread other than the main one stays runnable for a while after
 * each unlock by a provider. The last thing that scm's event thread does is to unlock.
 */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	HOLD_MS = 50
};

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int (*next)(pthread_mutex_t *);

/* Not later: dlsym would wait for the dlclose that waits for the thread. */
__attribute__((constructor)) static void find_next(void)
{
	next = dlsym(RTLD_NEXT, "pthread_mutex_unlock");
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	if (!next)
		find_next();
	struct dl_find_object caller;
	int by_provider = _dl_find_object(__builtin_return_address(0), &caller) == 0 &&
			  strstr(caller.dlfo_link_map->l_name, "libdaplo");
	int error = next(mutex);

	for (long end = now_ms() + HOLD_MS; by_provider && gettid() != getpid() && now_ms() < end;)
		continue;
	return error;
}

/* Gives a thread that is still on its way out the time to get there. */
__attribute__((destructor)) static void outlast_threads(void)
{
	usleep(4 * HOLD_MS * 1000);
}
