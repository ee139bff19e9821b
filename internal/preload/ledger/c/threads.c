/* The provider's threads. */
#include "ledger.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	SIGNAL_STACK_SIZE = 64 << 10
};

struct launch {
	void *(*function)(void *);
	void *argument;
	uint16_t site;
};

static int alive;

bool provider_threads_alive(void)
{
	return __atomic_load_n(&alive, __ATOMIC_ACQUIRE) > 0;
}

static void end_thread(void *argument)
{
	const struct launch *launch = argument;

	locks_expect(0);
	sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
	visit_end();
	count_freed(launch->site, 0);
	__atomic_fetch_sub(&alive, 1, __ATOMIC_RELEASE);
}

static void *run_thread(void *argument)
{
	struct launch launch = *(struct launch *)argument;
	char signal_stack[SIGNAL_STACK_SIZE]; /* so that even a stack overflow is recorded */
	void *result;

	real_free(argument);
	__atomic_fetch_add(&alive, 1, __ATOMIC_RELAXED);
	self.activity = IN_PROVIDER_THREAD;
	visit_begin();
	pthread_setname_np(pthread_self(), LEDGER_THREAD_NAME);
	sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof(signal_stack)}, NULL);
	signals_unblock();
	pthread_cleanup_push(end_thread, &launch);
	result = launch.function(launch.argument);
	pthread_cleanup_pop(1);
	return result;
}

static uint16_t count_thread(uintptr_t caller)
{
	struct frame by = locate(caller);
	LOCKED();
	uint16_t site = site_locked(KIND_THREAD, by);

	count_made(site, 0);
	return site;
}

static int note_shortage(int error)
{
	if (error == EAGAIN && record)
		STORE(record->shortage, error);
	return error;
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*function)(void *),
			  void *argument)
{
	__typeof__(&pthread_create) next = NEXT(pthread_create);

	/* The function tells more than the caller, which a sanitizer's own wrapper would hide. */
	if (!is_provider((uintptr_t)function) && !is_provider(CALLER))
		return note_shortage(next(thread, attr, function, argument));
	PASS_POINT(CALL_pthread_create, CALLER);
	int error = fault_check(CALL_pthread_create, CALLER);

	if (error)
		return error;
	struct launch *launch = malloc(sizeof(*launch));

	if (!launch)
		return EAGAIN;
	uint16_t site = count_thread(CALLER);

	*launch = (struct launch){function, argument, site};
	error = next(thread, attr, run_thread, launch);
	if (error) {
		count_freed(site, 0);
		real_free(launch);
	}
	return note_shortage(error);
}
