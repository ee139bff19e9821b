/*
 * Keeps a provider mapped until its threads have left it.
 *
 * The providers never join their threads. Each thread sets a flag and then runs on through the
 * provider's code to its end, while the last dat_ia_close sees the flag and unloads the library.
 * If the thread is preempted just then, it crashes. That would fail any test, at random.
 */
#include "ledger.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	PAUSE_NS = 100 * 1000,
	/* A thread that spins never leaves, so the wait ends after some seconds. */
	MAX_PAUSES = 20 * 1000,
};

void __cxa_finalize(void *library);

/* A thread on its way out never sleeps, so one that does is not on its way out. */
static bool is_running_provider_thread(int thread)
{
	static const char name[] = "(" LEDGER_THREAD_NAME ") ";
	char path[64], line[128] = "";

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", thread);
	FILE *file = fopen(path, "re");

	if (!file)
		return false;
	const char *found = fgets(line, sizeof(line), file) ? strstr(line, name) : NULL;

	fclose(file);
	return found && (found[sizeof(name) - 1] == 'R' || found[sizeof(name) - 1] == 'D');
}

static bool provider_thread_runs(void)
{
	DIR *threads = opendir("/proc/self/task");
	bool runs = false;

	if (!threads)
		return false;
	for (struct dirent *entry; !runs && (entry = readdir(threads));) {
		int thread = atoi(entry->d_name);

		runs = thread > 0 && thread != thread_id() && is_running_provider_thread(thread);
	}
	closedir(threads);
	return runs;
}

void await_leaving_threads(void)
{
	for (int i = 0; i < MAX_PAUSES && provider_threads_alive() && provider_thread_runs(); i++)
		nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
}

/*
 * Each library that dlclose unloads calls this. scm and cma stop their last thread only afterwards,
 * and learn of its end under a lock, so from here on the release of a lock waits too.
 */
EXPORT void __cxa_finalize(void *library)
{
	NEXT(__cxa_finalize)(library);
	if ((self.unloading = self.activity == IN_dat_ia_close))
		await_leaving_threads();
}
