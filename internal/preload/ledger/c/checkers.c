/* Working with other checkers of a provider: AddressSanitizer, UndefinedBehaviorSanitizer and valgrind.
 *
 * The heap stays the ledger's, so that a stale pointer is signed as in any other build, and a lost race
 * fails nothing. The checkers learn where each block ends. */
#include "heap.h"

#include <dlfcn.h>
#include <string.h>

#define OPTIONAL __attribute__((weak, visibility("default")))

OPTIONAL void __asan_poison_memory_region(const volatile void *memory, size_t size);
OPTIONAL void __asan_unpoison_memory_region(const volatile void *memory, size_t size);
OPTIONAL const char *__asan_get_report_description(void);
OPTIONAL void *__asan_get_report_address(void);

enum memcheck_request {
	MAKE_NOACCESS = 'M' << 24 | 'C' << 16,
	MAKE_UNDEFINED,
	MAKE_DEFINED,
};

/* The rotations add up to none. Only valgrind takes them for a request. */
static void tell_valgrind(enum memcheck_request request, const void *memory, size_t size)
{
	volatile uintptr_t words[6] = {request, (uintptr_t)memory, size};

#if defined(__x86_64__)
	__asm__ volatile(
		"rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
		:
		: "a"(words)
		: "rdx", "cc", "memory");
#else
	(void)words;
#endif
}

void checkers_forbid(const void *memory, size_t size)
{
	if (__asan_poison_memory_region)
		__asan_poison_memory_region(memory, size);
	tell_valgrind(MAKE_NOACCESS, memory, size);
}

void checkers_allow(const void *memory, size_t size)
{
	if (__asan_unpoison_memory_region)
		__asan_unpoison_memory_region(memory, size);
	tell_valgrind(MAKE_DEFINED, memory, size);
}

void checkers_unset(const void *memory, size_t size)
{
	tell_valgrind(MAKE_UNDEFINED, memory, size);
}

static void copy_text(char *to, size_t size, const char *text)
{
	if (text)
		memcpy(to, text, strnlen(text, size - 1));
}

/* Once there is a record it takes no lock: the report may be about a call that the ledger made while it held
 * its own. */
static struct alarm *raise_alarm(enum sanitizer sanitizer, const char *kind, const void *address)
{
	activate(); /* libdat2 reads dat.conf ahead of any DAT call */
	uint32_t index = ADD(record->alarms_used, 1) - 1;

	if (index >= MAX_ALARMS) {
		record->incomplete = 1;
		return NULL;
	}
	struct alarm *alarm = &record->alarms[index];
	const struct block *block = pages_block(address);

	alarm->sanitizer = sanitizer;
	alarm->address = (uintptr_t)address;
	alarm->made = block ? block->made : 0;
	copy_text(alarm->kind, sizeof(alarm->kind), kind);
	stack_of_caller(&alarm->stack);
	return alarm;
}

/* Each runtime calls its hook as it begins a report. */

EXPORT void __asan_on_error(void)
{
	KEEP_ERRNO();
	if (__asan_get_report_description)
		raise_alarm(SANITIZER_ADDRESS, __asan_get_report_description(), __asan_get_report_address());
}

/* The runtime reports each place once, but forgets them when the provider is unloaded. */
static bool is_reported(const char *file, unsigned line)
{
	for (uint32_t i = 0; LOAD(record) && i < LOAD(record->alarms_used) && i < MAX_ALARMS; i++)
		if (record->alarms[i].line == line &&
		    strncmp(record->alarms[i].file, file, NAME_SIZE - 1) == 0)
			return true;
	return false;
}

EXPORT void __ubsan_on_report(void)
{
	KEEP_ERRNO();
	void (*describe)(const char **kind, const char **message, const char **file, unsigned *line,
			 unsigned *column, char **address) =
		dlsym(RTLD_DEFAULT, "__ubsan_get_current_report_data");
	const char *kind = "undefined-behavior", *message = NULL, *file = NULL;
	unsigned line = 0, column;
	char *address = NULL;

	if (describe)
		describe(&kind, &message, &file, &line, &column, &address);
	file = file ? basename(file) : "";
	struct alarm *alarm =
		is_reported(file, line) ? NULL : raise_alarm(SANITIZER_UNDEFINED, kind, address);

	if (!alarm)
		return;
	alarm->line = line;
	copy_text(alarm->file, sizeof(alarm->file), file);
	copy_text(alarm->message, sizeof(alarm->message), message);
}
