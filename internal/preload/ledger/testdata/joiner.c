/* A library whose destructor waits for a thread, while that makes a verbs call that none has made before. */
#include <infiniband/verbs.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

static struct ibv_pd *pd;
static pthread_t thread;
static sem_t unloading;

static void *run(void *result)
{
	struct ibv_srq_init_attr attr = {.attr = {.max_wr = 1, .max_sge = 1}};

	sem_wait(&unloading);
	struct ibv_srq *srq = ibv_create_srq(pd, &attr);

	dprintf(STDOUT_FILENO, srq && ibv_destroy_srq(srq) == 0 ? "left\n" : "failed\n");
	return result;
}

void start(void)
{
	pd = ibv_alloc_pd(ibv_open_device(ibv_get_device_list(NULL)[0]));
	sem_init(&unloading, 0, 0);
	pthread_create(&thread, NULL, run, NULL);
}

__attribute__((destructor)) static void stop(void)
{
	sem_post(&unloading);
	pthread_join(thread, NULL);
}
