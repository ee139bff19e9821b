/*
 * The least that a ping-pong through DAT can do, as a yardstick for `dtestx bench send-lat`.
 * Usage: dat_pingpong PROVIDER SERVER_CPU CLIENT_CPU ITERATIONS. Prints half the median round trip, in us.
 */
#define _GNU_SOURCE
#include <err.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <netinet/in.h>

#include <dat2/udat.h>

enum {
	SIZE = 8,
	RECEIVES = 512,
	WARMUP = 100,
	QUALIFIER = 31000,
	LINE = 64
};

#define MUST(call)                                                                                           \
	if ((call) != DAT_SUCCESS)                                                                           \
	errx(1, "%s failed", #call)

static DAT_EVD_HANDLE events, requests, receives;
static DAT_EP_HANDLE ep;
static DAT_LMR_TRIPLET out, in;

static DAT_IA_HANDLE set_up(char *provider, DAT_IA_ATTR *attr)
{
	static _Alignas(LINE) char memory[2 * LINE];
	DAT_EP_ATTR depths = {.service_type = DAT_SERVICE_TYPE_RC,
			      .max_message_size = SIZE,
			      .max_recv_dtos = RECEIVES,
			      .max_request_dtos = 1,
			      .max_recv_iov = 1,
			      .max_request_iov = 1};
	DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT key;

	MUST(dat_ia_open(provider, 8, &async, &ia));
	MUST(dat_ia_query(ia, NULL, DAT_IA_FIELD_ALL, attr, 0, NULL));
	MUST(dat_pz_create(ia, &pz));
	MUST(dat_evd_create(ia, 8, NULL, DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG, &events));
	MUST(dat_evd_create(ia, 8, NULL, DAT_EVD_DTO_FLAG, &requests));
	MUST(dat_evd_create(ia, RECEIVES, NULL, DAT_EVD_DTO_FLAG, &receives));
	MUST(dat_ep_create(ia, pz, receives, requests, events, &depths, &ep));
	MUST(dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){.for_va = memory},
			    sizeof(memory), pz, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &lmr, &key, NULL, NULL,
			    NULL));
	in = out = (DAT_LMR_TRIPLET){
		.virtual_address = (uintptr_t)memory, .segment_length = SIZE, .lmr_context = key};
	in.virtual_address += LINE;
	return ia;
}

static DAT_EVENT await(DAT_EVENT_NUMBER number)
{
	DAT_EVENT event;
	DAT_COUNT more;

	MUST(dat_evd_wait(events, DAT_TIMEOUT_INFINITE, 1, &event, &more));
	if (event.event_number != number)
		errx(1, "got event %#x, expected %#x", event.event_number, number);
	return event;
}

static void join(DAT_IA_HANDLE ia, const DAT_IA_ATTR *attr, int line, int serves)
{
	struct sockaddr_in6 address;
	DAT_PSP_HANDLE psp;

	if (serves) {
		MUST(dat_psp_create(ia, QUALIFIER, events, DAT_PSP_CONSUMER_FLAG, &psp));
		if (write(line, attr->ia_address_ptr, sizeof(address)) != sizeof(address))
			err(1, "write");
		DAT_EVENT request = await(DAT_CONNECTION_REQUEST_EVENT);
		MUST(dat_cr_accept(request.event_data.cr_arrival_event_data.cr_handle, ep, 0, NULL));
	} else {
		if (read(line, &address, sizeof(address)) != sizeof(address))
			errx(1, "the server gave no address");
		MUST(dat_ep_connect(ep, (struct sockaddr *)&address, QUALIFIER, DAT_TIMEOUT_INFINITE, 0, NULL,
				    DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
	}
	await(DAT_CONNECTION_EVENT_ESTABLISHED);
}

static void offer(void)
{
	MUST(dat_ep_post_recv(ep, 1, &in, (DAT_DTO_COOKIE){0}, DAT_COMPLETION_DEFAULT_FLAG));
}

static void reap(DAT_EVD_HANDLE evd)
{
	DAT_EVENT event;
	DAT_RETURN result;

	while (DAT_GET_TYPE(result = dat_evd_dequeue(evd, &event)) == DAT_QUEUE_EMPTY)
		;
	if (result != DAT_SUCCESS || event.event_data.dto_completion_event_data.status != DAT_DTO_SUCCESS)
		errx(1, "a transfer failed");
}

static int64_t now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static int ascending(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

int main(int argc, char **argv)
{
	int count = argc == 5 ? atoi(argv[4]) : 0, line[2], status;
	int64_t *trips = count > 0 ? calloc(WARMUP + count, sizeof(*trips)) : NULL;
	cpu_set_t core = {0};
	DAT_IA_ATTR attr;

	if (!trips || socketpair(AF_UNIX, SOCK_STREAM, 0, line))
		errx(2, "usage: dat_pingpong PROVIDER SERVER_CPU CLIENT_CPU ITERATIONS");
	int serves = fork() == 0;
	close(line[!serves]);
	CPU_SET(atoi(argv[3 - serves]), &core);
	if (sched_setaffinity(0, sizeof(core), &core))
		err(2, "pin");
	DAT_IA_HANDLE ia = set_up(argv[1], &attr);
	for (int i = 0; i < RECEIVES - 1; i++)
		offer();
	join(ia, &attr, line[serves], serves);

	int64_t last = now();
	for (int i = 0; i < WARMUP + count; i++) {
		if (serves)
			reap(receives);
		MUST(dat_ep_post_send(ep, 1, &out, (DAT_DTO_COOKIE){0}, DAT_COMPLETION_DEFAULT_FLAG));
		offer();
		reap(requests);
		if (!serves) {
			reap(receives);
			last += trips[i] = now() - last;
		}
	}
	if (serves)
		_exit(0);
	qsort(trips + WARMUP, count, sizeof(*trips), ascending);
	printf("%.3f\n", trips[WARMUP + count / 2] / 2000.0);
	fflush(stdout);
	_exit(wait(&status) < 0 || status);
}
