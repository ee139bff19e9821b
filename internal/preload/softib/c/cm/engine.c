/* The lock, and the thread that runs while the process has an event channel. */
#include "cm.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

enum {
	EVENTS_AT_ONCE = 16,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t acknowledged = PTHREAD_COND_INITIALIZER;
static __thread int saved_cancel_state;

/* Taken before lock, and held while the thread starts or stops. */
static pthread_mutex_t lifecycle = PTHREAD_MUTEX_INITIALIZER;
static unsigned users;
static pthread_t thread;
static bool stopping;
static int epoll_fd = -1, wake_fd = -1;

/* Programs cancel the thread that reads their events, which must not take the lock with it. */
void cm_lock(void)
{
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved_cancel_state);
	pthread_mutex_lock(&lock);
}

void cm_unlock(void)
{
	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(saved_cancel_state, NULL);
}

void cm_await_acknowledgements(struct cm_id *id)
{
	while (id->unacknowledged)
		pthread_cond_wait(&acknowledged, &lock);
}

void cm_announce_acknowledgement(void)
{
	pthread_cond_broadcast(&acknowledged);
}

int cm_watch(int fd, int operation, uint32_t events)
{
	struct epoll_event event = {.events = events, .data.fd = fd};

	return epoll_ctl(epoll_fd, operation, fd, &event) ? errno : 0;
}

void cm_wake(void)
{
	eventfd_write(wake_fd, 1);
}

static void *serve(void *unused)
{
	cm_lock();
	while (!stopping) {
		struct epoll_event ready[EVENTS_AT_ONCE];
		int timeout = cm_timers_run();
		eventfd_t wakes;

		cm_unlock();
		int count = epoll_wait(epoll_fd, ready, EVENTS_AT_ONCE, timeout);
		cm_lock();
		for (int i = 0; i < count; i++) {
			if (ready[i].data.fd == wake_fd)
				eventfd_read(wake_fd, &wakes);
			else
				cm_links_serve(ready[i].data.fd);
		}
	}
	cm_unlock();
	return unused;
}

static void close_files(bool inherited)
{
	/* The epoll set goes first: a child shares it with its parent, and must not change it. */
	close(epoll_fd);
	close(wake_fd);
	epoll_fd = wake_fd = -1;
	cm_ports_close();
	cm_links_close(inherited);
}

static void before_fork(void)
{
	pthread_mutex_lock(&lifecycle);
	pthread_mutex_lock(&lock);
}

static void after_fork_in_parent(void)
{
	pthread_mutex_unlock(&lock);
	pthread_mutex_unlock(&lifecycle);
}

/* A child starts afresh. If it kept its parent's sockets, the parent's death would go unseen. */
static void after_fork_in_child(void)
{
	if (users)
		close_files(true);
	users = 0;
	cm_timers_forget();
	cm_ids_forget();
	cm_device_forget();
	pthread_cond_init(&acknowledged, NULL);
	after_fork_in_parent();
}

static void register_fork_handlers(void)
{
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static int open_files(const char *folder)
{
	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (epoll_fd < 0)
		return errno;
	wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (wake_fd < 0)
		return errno;
	int error = cm_watch(wake_fd, EPOLL_CTL_ADD, EPOLLIN);
	if (!error)
		error = cm_ports_open(folder);
	return error ? error : cm_links_open(folder);
}

static int start_thread(void)
{
	stopping = false;

	int error = sib_start_thread(&thread, serve, NULL);
	if (!error)
		pthread_setname_np(thread, "softib-cm");
	return error;
}

static int start(void)
{
	const char *folder = sib_fabric_dir();
	int error = folder ? cm_device_open() : ENODEV;

	if (error)
		return error;
	error = open_files(folder);
	if (!error)
		error = start_thread();
	if (error)
		close_files(false);
	return error;
}

int cm_engine_acquire(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_mutex_lock(&lifecycle);
	cm_lock();
	int error = users ? 0 : start();
	if (!error)
		users++;
	cm_unlock();
	pthread_mutex_unlock(&lifecycle);
	/* After the device's own handlers, so that a fork takes the locks in the order that calls do. */
	if (!error)
		pthread_once(&once, register_fork_handlers);
	return error;
}

void cm_engine_release(void)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&lifecycle);
	if (--users == 0) {
		cm_lock();
		stopping = true;
		cm_wake();
		cm_unlock();
		pthread_join(thread, NULL);
		cm_lock();
		close_files(false);
		cm_unlock();
	}
	pthread_mutex_unlock(&lifecycle);
	pthread_setcancelstate(cancel_state, NULL);
}
