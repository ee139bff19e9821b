/* What the parts of the ledger share. The ledger lives in other people's processes, so it keeps
 * errno as it found it, and takes its own memory from mmap, away from the heap that it watches. */
#pragma once

/* The ledger defines functions that these would redirect or inline. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record.h"

#define EXPORT __attribute__((visibility("default")))
#define ON_EXIT(function) __attribute__((cleanup(function)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)
#define ADD(place, value) __atomic_add_fetch(&(place), (value), __ATOMIC_ACQ_REL)

/* An address inside the instruction that called the current function. */
#define CALLER ((uintptr_t)__builtin_return_address(0) - 1)

/* A call, and the one that led to it. Providers wrap malloc and the like in small functions, which an
 * unoptimised build does not inline. It keeps frame pointers instead. */
struct origin {
	uintptr_t caller, outer;
};

static inline uintptr_t outer_caller(const uintptr_t *frame)
{
#if defined(__x86_64__) || defined(__aarch64__)
	enum {
		MAX_WRAPPER_WORDS = 12
	};
	const uintptr_t *above = (const uintptr_t *)frame[0];

	if (above > frame && above <= frame + MAX_WRAPPER_WORDS && frame[0] % 16 == 0)
		return above[1] - 1;
#endif
	(void)frame;
	return 0;
}
#define ORIGIN ((struct origin){CALLER, outer_caller(__builtin_frame_address(0))})

/* glibc has gettid only from 2.30 on. */
static inline int thread_id(void)
{
	return syscall(SYS_gettid);
}

static inline void restore_errno(const int *saved)
{
	errno = *saved;
}
#define KEEP_ERRNO() ON_EXIT(restore_errno) const int saved_errno = errno

/* state.c */

struct held_lock {
	const void *mutex;
	struct origin taken_at;
};

struct thread {
	uint16_t activity;
	uint16_t depth; /* of wrapped verbs and rdmacm calls */
	bool resolving, visiting;
	bool writes_coverage; /* until the next DAT call */
	bool allocated;	      /* in the DAT call that is in progress */
	bool unloading;	      /* in the dat_ia_close that is in progress */
	const void *dying;    /* the handle that a call in progress destroys */
	uint64_t since;	      /* the moment at which its visit began */
	unsigned locks_held;  /* by the provider */
	struct held_lock locks[16];
};
extern __thread struct thread self;

/* NULL until the process first calls DAT, verbs or rdmacm. */
extern struct record *record;

void activate(void);
void mark_exited(void);
void note_name(struct names *names, const char *name);

bool lock(void);
void unlock(const bool *unused);
/* Holds the one lock to the end of the block. Functions whose names end in _locked need it. */
#define LOCKED() ON_EXIT(unlock) const bool locked = lock()
/* Drops the lock until the next wake_locked. */
void wait_locked(void);
void wake_locked(void);

/* storage.c */

void storage_configure(void);
struct record *storage_create(void);
void *map_memory(size_t size);

/* real.c */

/* The next definition of a function of the C library. All are looked up as the ledger loads: dlsym is
 * not safe in a signal handler or after vfork, and it frees the text that dlerror last returned. */
struct libc_symbol {
	const char *name;
	void *function;
};
void *next_in_libc(struct libc_symbol *symbol);
#define NEXT(name)                                                                                           \
	({                                                                                                   \
		static struct libc_symbol next_ __attribute__((                                              \
			section("libc_symbols"), aligned(sizeof(struct libc_symbol)))) = {#name, NULL};      \
		(__typeof__(&name))(LOAD(next_.function) ?: next_in_libc(&next_));                           \
	})
/* The next definition of a function of a library that may be loaded and unloaded, or NULL. */
void *next_in_library(const char *name, const char *version, const char *soname);

/* modules.c */

void modules_refresh(void);
void modules_forget(void);
/* Safe in a signal handler. It knows only what the last refresh saw. */
struct frame frame_at(uintptr_t address);
/* Refreshes if need be, so the lock must not be held. */
struct frame locate(uintptr_t address);
/* The frame of the caller of `origin`, with what is known of the call that led there. */
struct frame with_outer(struct frame frame, struct origin origin);
enum role role_of(struct frame frame);
bool is_provider(uintptr_t address);

/* sites.c */

void sites_reset(void);
uint16_t site_locked(enum kind kind, struct frame frame);
void count_made(uint16_t site, size_t bytes);
void count_freed(uint16_t site, size_t bytes);
void report_locked(struct incident incident);

/* faults.c */

void faults_configure(void);
void faults_load_locked(void);
int fault_arm(struct fault *fault);
int fault_await_hold(int slot, uint32_t serial);
void fault_inspect(int slot, int disarm, struct fault *fault);
/* Counts a call. If it is to fail, returns the error, and sets errno unless the fault says not to. */
int fault_check(enum call call, uintptr_t caller);
/* For the wrapper of a function of the C library, which only a provider's call can fail. */
#define SYSTEM_FAULT(name) (is_provider(CALLER) && fault_check(CALL_##name, CALLER))

/* A call at which the thread may be held. It does not count if the caller is 0 or no provider. */
struct point {
	int target;
	uintptr_t caller;
};
struct point point_enter(int target, uintptr_t caller);
void point_leave(const struct point *point);
/* Holds the thread here, or at the end of the block, if a hold is due. */
#define PASS_POINT(target, caller) ON_EXIT(point_leave) const struct point point = point_enter(target, caller)

/* locks.c */

/* Reports the locks that this thread holds beyond that many. */
void locks_expect(unsigned held);

/* visits.c */

/* When a block was freed, and by whom. */
struct moment {
	uint64_t serial;
	const struct thread *thread;
};
void visits_forget(void);
void visit_begin(void);
void visit_end(void);
bool visit_is_alone(void);
struct moment visit_moment(void);
/* Whether that was another thread's moment, during this one's visit. */
bool visit_raced(struct moment moment);

/* attributes.c */

extern struct attributes attributes;
void note_qp(enum ibv_qp_type type, const struct ibv_qp_cap *cap);
void note_qp_change(enum ibv_qp_type type, const struct ibv_qp_attr *attr, int mask);

/* signals.c */

void signals_install(void);
void signals_unblock(void);
void stack_of_caller(struct stack *stack);
/* False once the program has replaced the handler of SIGSEGV. */
bool signals_handle_faults(void);

/* threads.c */

bool provider_threads_alive(void);

/* unload.c */

/* Waits for the provider threads that are on their way out. */
void await_leaving_threads(void);

/* blocks.c, heap.c and descriptors.c */

void heap_forget(void);
/* Looks for writes past live blocks, and to those in quarantine. */
void heap_check(void);
/* Whether an address is in the pages of a freed block. */
bool heap_holds(const void *address);
/* Takes a fault at such an address, and says whether the instruction can be tried again. */
bool heap_touched(const void *address, struct frame by);
void real_free(void *block);
void descriptors_forget(void);

/* lists.c */

void lists_forget(void);
