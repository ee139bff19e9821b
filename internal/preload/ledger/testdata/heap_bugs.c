/* Plants the misuse of the heap that $PLANTED names in a real provider. The block is made in dat_ia_open. */
#include <dat2/udat.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Has the ledger count this library as provider code. */
const int dtestx_provider_code = 1;

enum {
	SIZE = 100,
	MANY = 3000, /* more than get pages of their own, and than the quarantine holds */
};

static volatile unsigned char *volatile block;

static int planted(const char *bug)
{
	return strcmp(getenv("PLANTED"), bug) == 0;
}

static void *free_block(void *unused)
{
	free((void *)block);
	block = block; /* no tail call */
	return unused;
}

static void *read_block(void *unused)
{
	(void)block[50];
	return unused;
}

static void on_another_thread(void *(*work)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
}

static void churn(int spoiled)
{
	for (int i = 0; i < MANY; i++) {
		volatile char *volatile other = malloc(SIZE);

		free((void *)other);
		if (i == spoiled)
			other[50] = 1;
	}
}

DAT_RETURN dat_ia_openv(const DAT_NAME_PTR name, DAT_COUNT length, DAT_EVD_HANDLE *events, DAT_IA_HANDLE *ia,
			DAT_UINT32 major, DAT_UINT32 minor, DAT_BOOLEAN safe)
{
	__typeof__(&dat_ia_openv) real = dlsym(RTLD_NEXT, "dat_ia_openv");
	volatile char *volatile zeroed = calloc(2, SIZE);

	block = malloc(SIZE);
	printf("%x %x", block[SIZE - 1], zeroed[2 * SIZE - 1]);
	fflush(stdout);
	churn(planted("write-evicted") ? MANY / 10 : planted("write-quarantined") ? MANY - 1 : -1);
	return real(name, length, events, ia, major, minor, safe);
}

DAT_RETURN dat_pz_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE *pz)
{
	__typeof__(&dat_pz_create) real = dlsym(RTLD_NEXT, "dat_pz_create");
	int status = 0;

	block[50] = 7;
	if (planted("overrun") || planted("overrun-kept"))
		block[SIZE] = 0;
	if (planted("realloc")) {
		if (((char *)realloc((void *)block, SIZE - 1))[50] != 7)
			abort();
	} else if (planted("lost-race")) {
		on_another_thread(free_block);
	} else if (planted("fork")) {
		if (!fork()) {
			free_block(NULL);
			_exit(0);
		}
		if (wait(&status) < 0 || status)
			abort();
	} else if (!planted("overrun-kept")) {
		free_block(NULL);
	}
	if (planted("double-free"))
		free_block(NULL);
	if ((planted("read") || planted("realloc") || planted("lost-race")) && block[50] != 7)
		abort();
	if (planted("read-later"))
		on_another_thread(read_block);
	return real(ia, pz);
}
