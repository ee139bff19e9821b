/* Prints the nanoseconds that a cache line takes from one core to another: core_latency CPU CPU. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
	WARM_UP = 10000,
	TURNS = 200000,
};

static _Alignas(128) atomic_int turn;

static void pin(const char *cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(atoi(cpu), &set);
	if (sched_setaffinity(0, sizeof(set), &set) != 0) {
		perror(cpu);
		exit(2);
	}
}

/* Takes every second turn, from first until before end. */
static void play(int first, int end)
{
	for (int mine = first; mine < end; mine += 2) {
		while (atomic_load_explicit(&turn, memory_order_acquire) != mine)
			;
		atomic_store_explicit(&turn, mine + 1, memory_order_release);
	}
}

static void *answer(void *cpu)
{
	pin(cpu);
	play(1, WARM_UP + TURNS);
	return NULL;
}

static double nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

int main(int argc, char **argv)
{
	pthread_t other;

	if (argc != 3 || pthread_create(&other, NULL, answer, argv[2]) != 0)
		return 2;
	pin(argv[1]);
	play(0, WARM_UP);
	double began = nanoseconds();

	play(WARM_UP, WARM_UP + TURNS);
	printf("%.0f\n", (nanoseconds() - began) / TURNS);
	return pthread_join(other, NULL);
}
