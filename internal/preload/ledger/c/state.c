/* The ledger's life in a process: it wakes at the first call of interest, and starts afresh after fork. */
#include "objects.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

__thread struct thread self;
struct record *record;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_once_t configured = PTHREAD_ONCE_INIT;

bool lock(void)
{
	NEXT(pthread_mutex_lock)(&mutex);
	return true;
}

void unlock(const bool *unused)
{
	(void)unused;
	NEXT(pthread_mutex_unlock)(&mutex);
}

void wait_locked(void)
{
	NEXT(pthread_cond_wait)(&changed, &mutex);
}

void wake_locked(void)
{
	pthread_cond_broadcast(&changed);
}

/* What the parent made is not the child's to answer for, and the child must not write to the
 * parent's record. */
static void start_afresh(void)
{
	if (!record)
		return;
	KEEP_ERRNO();
	struct record *parents = record;

	record = NULL;
	munmap(parents, sizeof(*parents));
	modules_forget();
	objects_forget();
	owners_forget();
	heap_forget();
	visits_forget();
	descriptors_forget();
	lists_forget();
}

static void after_fork(void)
{
	pthread_mutex_init(&mutex, NULL);
	pthread_cond_init(&changed, NULL);
	start_afresh();
}

static void configure(void)
{
	KEEP_ERRNO();
	storage_configure();
	faults_configure();
	pthread_atfork(NULL, NULL, after_fork);
}

static bool create_record(void)
{
	LOCKED();
	if (record)
		return false;
	STORE(record, storage_create());
	sites_reset();
	faults_load_locked();
	return true;
}

void activate(void)
{
	if (LOAD(record))
		return;
	KEEP_ERRNO();
	pthread_once(&configured, configure);
	if (create_record()) {
		modules_refresh();
		signals_install();
	}
}

void note_name(struct names *names, const char *name)
{
	LOCKED();
	for (uint32_t i = 0; i < names->used; i++)
		if (strncmp(names->list[i], name, NAME_SIZE - 1) == 0)
			return;
	if (names->used < MAX_NAMES)
		memcpy(names->list[names->used++], name, strnlen(name, NAME_SIZE - 1));
}

/* Later destructors may still free objects: the mapping stays, so they are counted. */
__attribute__((destructor)) void mark_exited(void)
{
	/* A child of vfork shares this memory. */
	if (LOAD(record) && record->pid == getpid())
		record->exited = 1;
}

__attribute__((constructor)) static void start(void)
{
	pthread_once(&configured, configure);
}

EXPORT void _exit(int status)
{
	mark_exited();
	NEXT(_exit)(status);
	__builtin_unreachable();
}
