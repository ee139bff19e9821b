/* Wrapping libdat2, so as to know which DAT call a thread is in.
 *
 * Every DAT argument is an integer, a pointer or a union of those, and travels in integer registers
 * and stack words. So one wrapper serves every function, the variadic one too: it passes on more
 * words than the longest takes, and the callee ignores the rest. */
#pragma once

#include "ledger.h"

typedef uintptr_t word;
typedef uint32_t (*dat_function)(word, word, ...);

#define WORDS                                                                                                \
	word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l,      \
		word m, word n, word o, word p
#define PASS_WORDS a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p

/* Defines the symbol under another C name, so as not to clash with the real prototype. */
#define DAT_WRAPPER(symbol)                                                                                  \
	EXPORT uint32_t wrap_##symbol(WORDS) __asm__(#symbol);                                               \
	uint32_t wrap_##symbol(WORDS)

struct dat_call {
	uint16_t before, locks_held;
	/* False where libdat2 calls itself. */
	bool outermost;
	dat_function real;
};

struct dat_call dat_enter(enum activity activity, const char *symbol, dat_function *cache);
static inline void dat_leave(const struct dat_call *call)
{
	if (self.locks_held > call->locks_held)
		locks_expect(call->locks_held);
	self.activity = call->before;
	self.unloading &= !call->outermost;
	if (call->before == IN_APPLICATION)
		visit_end();
}

#define DAT_ENTER(symbol, activity)                                                                          \
	static dat_function cache;                                                                           \
	ON_EXIT(dat_leave) const struct dat_call call = dat_enter(activity, #symbol, &cache)
