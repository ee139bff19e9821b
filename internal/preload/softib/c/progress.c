/*
 * The progress thread does the device's work while the program makes no verbs call. It never spins.
 * While the program polls, it naps and senders leave it alone. Otherwise it sleeps until one rings.
 */
#include "objects.h"

#define NAP MILLISECOND
#define HANDOVER (MILLISECOND / 50)

/* A wait for an event polls a few times too. More than that, with no wait between, is polling. */
#define POLLS_OF_A_POLLER 16

static struct {
	pthread_t thread;
	bool stopping;
	uint64_t timers_at;
	uint64_t wakes_at; /* 0 while the thread is awake */
	uint64_t polls, polls_seen;
} progress;

void progress_schedule(uint64_t when)
{
	progress.timers_at = MIN(progress.timers_at, when);
	if (when >= progress.wakes_at)
		return;
	progress.wakes_at = 0;
	sib_ring_bell(sib.member);
}

void progress_note_poll(void)
{
	/* A lost count does no harm, so this needs no atomic addition. */
	sib_store(&progress.polls, sib_load(&progress.polls) + 1);
}

static void set_rest(enum rest rest)
{
	sib_store(&sib.member->rest, (sib_load(&sib.member->rest) | REST_MASK) + 1 + rest);
}

void progress_note_sleep(void)
{
	sib_store(&progress.polls, 0);
	if (srd_holds_any())
		srd_release_all();
	if ((sib_load(&sib.member->rest) & REST_MASK) != REST_NAPPING)
		return;
	set_rest(REST_ASLEEP);
	if (!links_quiet(false))
		sib_ring_bell(sib.member);
}

static bool program_polls(void)
{
	uint64_t polls = sib_load(&progress.polls), seen = progress.polls_seen;

	progress.polls_seen = polls;
	return polls >= POLLS_OF_A_POLLER && polls != seen;
}

static void run_timers(void)
{
	uint64_t now;

	if (progress.timers_at == SIB_FOREVER || (now = sib_now()) < progress.timers_at)
		return;
	progress.timers_at = SIB_FOREVER;
	doorbells_run(now);
	requesters_run_timers(now);
	datagrams_run_timers(now);
	links_run_timers(now);
}

static void wait_for_bell(uint32_t bell, uint64_t until)
{
	struct timespec limit = {.tv_sec = until / SECOND, .tv_nsec = until % SECOND};

	syscall(SYS_futex, &sib.member->bell, FUTEX_WAIT_BITSET, bell, until == SIB_FOREVER ? NULL : &limit,
		NULL, FUTEX_BITSET_MATCH_ANY);
}

/* Stays off the lock for as long as the program goes on polling. */
static void nap(uint32_t bell, uint64_t until)
{
	do
		wait_for_bell(bell, MIN(until, sib_now() + NAP));
	while (sib_load(&sib.member->bell) == bell && sib_now() < until && program_polls());
}

static void rest(uint32_t bell)
{
	bool napping = program_polls();

	set_rest(napping ? REST_NAPPING : REST_ASLEEP);
	if (links_quiet(!napping)) {
		uint64_t until = progress.wakes_at = progress.timers_at;

		sib_unlock();
		(napping ? nap : wait_for_bell)(bell, until);
		sib_lock();
		progress.wakes_at = 0;
	}
	set_rest(REST_AWAKE);
}

static void *run(void *unused)
{
	pthread_setname_np(pthread_self(), SIB_DEVICE_NAME);
	sib_lock();
	while (!progress.stopping) {
		uint32_t bell = sib_load(&sib.member->bell);
		bool worked = links_progress(false);

		run_timers();
		port_watch();
		if (!worked)
			rest(bell);
		else if (sib_lock_is_wanted() && links_may_have_work())
			sib_pause(HANDOVER); /* The mutex is not fair, and a stream may never end. */
	}
	sib_unlock();
	return unused;
}

int progress_start(void)
{
	progress.stopping = false;
	progress.timers_at = SIB_FOREVER;
	progress.wakes_at = 0;
	set_rest(REST_AWAKE);
	return sib_start_thread(&progress.thread, run, NULL);
}

void progress_stop(void)
{
	progress.stopping = true;
	sib_ring_bell(sib.member);
	sib_unlock();
	pthread_join(progress.thread, NULL);
	sib_lock();
}
