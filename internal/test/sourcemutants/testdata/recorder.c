/* Linked into a provider whose every site sets a byte of dtestx_reached. It lays a file over that array, one
 * for each case, so all the processes of a case add to it however they end. It goes round the C library,
 * which the ledger watches. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	MAX_SITES = 1 << 14 /* a multiple of the page size */
};

volatile char dtestx_reached[MAX_SITES] __attribute__((aligned(MAX_SITES)));

__attribute__((constructor)) static void record(void)
{
	char path[4096];

	if (!getenv("DTESTX_CASE"))
		return;
	int name = snprintf(path, sizeof(path), "%s/", getenv("DTESTX_REACH_DIR"));

	snprintf(path + name, sizeof(path) - name, "%s", getenv("DTESTX_CASE"));
	for (char *c = path + name; *c; c++)
		if (*c == '/')
			*c = ' ';
	long file = syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CREAT, 0644);

	if (file < 0 || syscall(SYS_ftruncate, file, MAX_SITES))
		abort();
	for (long site = 0; site < MAX_SITES; site++) /* The provider's own initialiser has run. */
		if (dtestx_reached[site] && syscall(SYS_pwrite64, file, "\1", 1, site) != 1)
			abort();
	if (mmap((void *)dtestx_reached, MAX_SITES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
		 0) == MAP_FAILED)
		abort();
	syscall(SYS_close, file);
}
