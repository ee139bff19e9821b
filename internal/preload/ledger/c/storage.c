/* The files that a process leaves in the ledger's folder. */
#include "ledger.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
	FILE_PATH_SIZE = PATH_MAX + 2 * NAME_SIZE + 1
};

static char dir[PATH_MAX], outer_dir[PATH_MAX], host[NAME_SIZE];

void *map_memory(size_t size)
{
	KEEP_ERRNO();
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

/* The roll tells a program that used no device from one that never loaded the ledger. */
static void sign_roll(void)
{
	char path[FILE_PATH_SIZE];

	snprintf(path, sizeof(path), "%s/%s" LEDGER_ROLL_SUFFIX, dir, host);
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
	if (fd < 0)
		return;
	dprintf(fd, "%d\n", (int)getpid());
	close(fd);
}

void storage_configure(void)
{
	const char *value = getenv(LEDGER_DIR_VARIABLE), *outer = getenv(LEDGER_OUTER_VARIABLE);

	gethostname(host, sizeof(host) - 1);
	for (char *slash; (slash = strchr(host, '/'));)
		*slash = '_';
	snprintf(dir, sizeof(dir), "%s", value ? value : "");
	snprintf(outer_dir, sizeof(outer_dir), "%s", outer ? outer : "");
	if (dir[0])
		sign_roll();
}

/* The space is reserved first, since a write to a mapping on a full disk would kill the process. */
static struct record *map_file(int fd)
{
	int error;

	do /* In /dev/shm a signal may interrupt this, and Go sends itself many. */
		error = posix_fallocate(fd, 0, sizeof(struct record));
	while (error == EINTR);
	if (error) {
		errno = error;
		return NULL;
	}
	void *memory = mmap(NULL, sizeof(struct record), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return memory == MAP_FAILED ? NULL : memory;
}

/* Under an outer audit the file is in that one's folder, which lasts longer, and ours gets a link. */
static int open_file(char path[FILE_PATH_SIZE])
{
	const int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
	char name[2 * NAME_SIZE], outer_path[FILE_PATH_SIZE];
	struct timespec now;

	/* The time tells apart the programs that one process runs, and processes that share an id. */
	clock_gettime(CLOCK_REALTIME, &now);
	snprintf(name, sizeof(name), "%s-%d-%llx%08lx" LEDGER_RECORD_SUFFIX, host, (int)getpid(),
		 (long long)now.tv_sec, now.tv_nsec);
	snprintf(path, FILE_PATH_SIZE, "%s/%s", dir, name);
	snprintf(outer_path, sizeof(outer_path), "%s/%s", outer_dir, name);
	int fd = outer_dir[0] ? open(outer_path, flags, 0644) : -1;

	if (fd >= 0 && symlink(outer_path, path) == 0)
		return fd;
	if (fd >= 0)
		close(fd);
	return open(path, flags, 0644);
}

static struct record *create_file(void)
{
	char path[FILE_PATH_SIZE], lost[FILE_PATH_SIZE + sizeof(LEDGER_LOST_SUFFIX)];
	int fd = open_file(path);
	struct record *created = fd < 0 ? NULL : map_file(fd);

	if (!created) {
		dprintf(STDERR_FILENO, "dtestx ledger: cannot write %s: %m\n", path);
		snprintf(lost, sizeof(lost), "%s" LEDGER_LOST_SUFFIX, path);
		rename(path, lost);
	}
	if (fd >= 0)
		close(fd);
	return created;
}

struct record *storage_create(void)
{
	struct record *created = NULL;

	if (dir[0]) {
		sign_roll(); /* a child of fork has not signed yet */
		created = create_file();
	}
	if (!created && !(created = map_memory(sizeof(*created))))
		abort();
	created->version = LEDGER_VERSION;
	created->size = sizeof(*created);
	created->pid = getpid();
	created->modules_used = 1;
	memcpy(created->host, host, sizeof(host));
	snprintf(created->program, sizeof(created->program), "%s", program_invocation_short_name);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	memcpy(created->magic, LEDGER_MAGIC, sizeof(created->magic));
	return created;
}
