/* The lock, and this process's life on the fabric: attach, join, leave, fork and exit. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "objects.h"

/* Lets a program tell that the library is loaded. */
SIB_EXPORT const int softib_version = SIB_VERSION;

struct process sib;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static uint32_t lock_waiters;

/* Taken before the lock, and held through a whole join or leave. */
static pthread_mutex_t membership = PTHREAD_MUTEX_INITIALIZER;
static unsigned joins;

static char folder[PATH_MAX];

void sib_lock(void)
{
	if (pthread_mutex_trylock(&lock) == 0)
		return;
	sib_add(&lock_waiters, 1);
	pthread_mutex_lock(&lock);
	sib_add(&lock_waiters, -1);
}

void sib_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

int sib_unlock_with(int error)
{
	sib_unlock();
	if (error)
		errno = error;
	return error;
}

void *sib_unlock_made(void *made, int error)
{
	return sib_unlock_with(error) ? NULL : made;
}

bool sib_lock_is_wanted(void)
{
	return sib_load(&lock_waiters) != 0;
}

void sib_wait(void)
{
	pthread_cond_wait(&changed, &lock);
}

void sib_broadcast(void)
{
	pthread_cond_broadcast(&changed);
}

void sib_pause(uint64_t nanoseconds)
{
	sib_unlock();
	nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
	sib_lock();
}

void sib_warn(const char *format, ...)
{
	char text[PATH_MAX + 256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	dprintf(STDERR_FILENO, "%s: %s\n", SIB_DEVICE_NAME, text);
}

int sib_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int error = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}

static void read_folder(void)
{
	const char *value = getenv(SIB_ENV_FABRIC);

	snprintf(folder, sizeof(folder), "%s", value ? value : "");
}

const char *sib_fabric_dir(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_folder);
	return folder[0] ? folder : NULL;
}

int sib_rank(void)
{
	return sib.rank;
}

int process_open_file(const char *name, int flags)
{
	char path[PATH_MAX + NAME_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return open(path, flags | O_CLOEXEC, 0600);
}

static struct sib_control *map_control(void)
{
	struct sib_control *control = MAP_FAILED;
	struct stat status;
	int fd = process_open_file(SIB_CONTROL_FILE, O_RDWR);

	if (fd < 0) {
		sib_warn("cannot open the fabric in %s: %m", folder);
		return NULL;
	}
	if (fstat(fd, &status) == 0 && status.st_size == sizeof(*control))
		control = mmap(NULL, sizeof(*control), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (control != MAP_FAILED && control->magic == SIB_MAGIC && control->version == SIB_VERSION)
		return control;
	if (control != MAP_FAILED)
		munmap(control, sizeof(*control));
	sib_warn("%s is not a fabric of this version of dtestx", folder);
	return NULL;
}

/* Returns -1 unless the variable holds a number from 0 to most. */
static long setting(const char *name, long most)
{
	const char *text = getenv(name);
	char *end;

	if (!text || !*text)
		return -1;
	long value = strtol(text, &end, 10);
	return *end || value < 0 || value > most ? -1 : value;
}

static void take_identity(void)
{
	long rank = setting(SIB_ENV_RANK, INT_MAX), lid = setting(SIB_ENV_LID, SIB_MAX_LID);

	sib.rank = rank >= 0 ? rank : sib_add(&sib.control->next_rank, 1) & INT_MAX;
	sib.node = sib.rank / sib.control->ranks_per_node;
	sib.lid = lid > 0 ? lid : SIB_RANKED_LIDS + 1 + sib.node % (SIB_MAX_LID - SIB_RANKED_LIDS);
}

bool process_attach(void)
{
	if (!sib.control && sib_fabric_dir() && (sib.control = map_control()))
		sib.profile = sib.control->profile;
	if (sib.control && !sib.lid)
		take_identity();
	return sib.control != NULL;
}

static int start(void)
{
	int error = process_attach() ? member_join() : ENODEV;

	if (error)
		return error;
	list_init(&sib.contexts);
	links_start();
	port_start();
	datagrams_start();
	requesters_start();
	srd_start();
	doorbells_start();
	error = progress_start();
	if (error)
		member_leave();
	return error;
}

int process_join(void)
{
	pthread_mutex_lock(&membership);
	sib_lock();
	int error = joins ? 0 : start();
	joins += !error;
	sib_unlock();
	pthread_mutex_unlock(&membership);
	return error;
}

static void deliver_the_rest(void)
{
	doorbells_run(SIB_FOREVER);
	datagrams_release_all();
	links_linger();
}

void process_leave(void)
{
	pthread_mutex_lock(&membership);
	sib_lock();
	if (--joins == 0) {
		deliver_the_rest();
		progress_stop();
		links_stop();
		numbers_stop();
		member_leave();
	}
	sib_unlock();
	pthread_mutex_unlock(&membership);
}

static void before_fork(void)
{
	pthread_mutex_lock(&membership);
	sib_lock();
}

static void after_fork(void)
{
	sib_unlock();
	pthread_mutex_unlock(&membership);
}

/* The child inherits no ring and no lock on a slot. It is a new process, which may open the device. */
static void after_fork_in_child(void)
{
	if (sib.member)
		close(sib.wire_fd);
	sib.member = NULL;
	sib.lid = 0;
	sib.generation++;
	joins = lock_waiters = 0;
	changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	objects_forget();
	numbers_forget();
	after_fork();
}

__attribute__((constructor)) static void at_load(void)
{
	pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

/* exit may be called from a signal handler that interrupted a verb, so the lock may never come free. */
__attribute__((destructor)) static void at_exit(void)
{
	struct timespec limit;

	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec++;
	if (pthread_mutex_timedlock(&lock, &limit) != 0)
		return;
	if (sib.member)
		deliver_the_rest();
	sib_unlock();
}
