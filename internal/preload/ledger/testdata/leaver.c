/* Stops its thread as scm does, but the thread is slow to leave, and no other library is unloaded with it. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

const int dtestx_provider_code = 1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int asked, stopped;

static void *run(void *unused)
{
	while (!asked)
		usleep(100);
	stopped = 1;
	for (clock_t began = clock(); clock() - began < CLOCKS_PER_SEC / 50;)
		;
	dprintf(STDOUT_FILENO, "left\n");
	return unused;
}

void start(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run, NULL);
}

void stop(void)
{
	for (int seen = 0; !seen; asked = 1) {
		pthread_mutex_lock(&lock);
		seen = stopped;
		pthread_mutex_unlock(&lock);
	}
}
