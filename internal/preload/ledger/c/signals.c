/* Native stacks: of a thread that crashes, and of any thread on request.
 *
 * The handlers go in at the first DAT or verbs call, on top of those of the program or its
 * runtime, and pass each fatal signal on: the process ends as it would have without the ledger. */
#include "ledger.h"

#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#define STACK_SIGNAL (SIGRTMAX - 5)

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
static struct sigaction previous[NSIG];

static uintptr_t interrupted_at(const ucontext_t *context)
{
#if defined(__x86_64__)
	return context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
	return context->uc_mcontext.pc;
#elif defined(__powerpc64__)
	return context->uc_mcontext.gp_regs[32];
#else
	(void)context;
	return 0;
#endif
}

struct walk {
	struct stack *stack;
	bool past_handler;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
	struct walk *walk = argument;
	int interrupted = 0;
	uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);

	if (!walk->past_handler) {
		walk->past_handler = interrupted;
		return _URC_NO_REASON;
	}
	if (!address || walk->stack->depth == MAX_FRAMES)
		return _URC_END_OF_STACK;
	walk->stack->frames[walk->stack->depth] = frame_at(address - !interrupted);
	ADD(walk->stack->depth, 1);
	return _URC_NO_REASON;
}

/* Frames are stored one by one, so those found so far survive if a ruined stack kills the unwinder. */
static void capture(struct stack *stack, struct frame top)
{
	stack->thread = thread_id();
	stack->activity = self.activity;
	stack->frames[0] = top;
	STORE(stack->depth, 1);
	if (record->modules[top.module].loaded) /* the unwinder reads the code */
		_Unwind_Backtrace(add_frame, &(struct walk){.stack = stack});
}

void stack_of_caller(struct stack *stack)
{
	stack->thread = thread_id();
	stack->activity = self.activity;
	_Unwind_Backtrace(add_frame, &(struct walk){.stack = stack, .past_handler = true});
}

static void on_stack_request(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	(void)info;
	if (!record)
		return;
	KEEP_ERRNO();
	uint32_t serial = ADD(record->stacks_used, 1);
	struct stack *stack = &record->stacks[serial % MAX_STACKS];

	STORE(stack->complete, 0);
	capture(stack, frame_at(interrupted_at(context)));
	STORE(stack->complete, serial);
}

static bool has_handler(const struct sigaction *action)
{
	return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static bool is_crash(int signal, const siginfo_t *info, struct frame top)
{
	if (!record || record->pid != getpid() || (info->si_code <= 0 && info->si_pid != getpid()))
		return false;
	/* Runtimes such as Go's take faults in their own code, and recover. */
	bool own_code = top.module == 0 || role_of(top) == ROLE_PROGRAM;

	return !has_handler(&previous[signal]) || self.activity != IN_APPLICATION || self.depth || !own_code;
}

static bool record_crash(int signal, const siginfo_t *info, const void *context)
{
	struct frame top = record ? frame_at(interrupted_at(context)) : (struct frame){0};
	int none = 0;

	if (!is_crash(signal, info, top) ||
	    !__atomic_compare_exchange_n(&record->crash_signal, &none, signal, false, __ATOMIC_ACQ_REL,
					 __ATOMIC_ACQUIRE))
		return false;
	record->crash_address = info->si_code > 0 ? (uintptr_t)info->si_addr : 0;
	capture(&record->crash, top);
	return true;
}

/* The innermost place in a provider, which may have handed the memory to the C library or the device. */
static struct frame culprit(const void *context)
{
	struct stack stack = {0};

	if (!record)
		return stack.frames[0];
	capture(&stack, frame_at(interrupted_at(context)));
	for (uint32_t i = 0; i < stack.depth; i++)
		if (role_of(stack.frames[i]) == ROLE_PROVIDER)
			return stack.frames[i];
	return stack.frames[0];
}

static bool touches_freed_block(int signal, const siginfo_t *info, const void *context)
{
	return signal == SIGSEGV && info->si_code == SEGV_ACCERR && heap_holds(info->si_addr) &&
	       !heap_holds((void *)interrupted_at(context));
}

static void on_fatal_signal(int signal, siginfo_t *info, void *context)
{
	KEEP_ERRNO();
	if (touches_freed_block(signal, info, context) && heap_touched(info->si_addr, culprit(context)))
		return;
	const struct sigaction *next = &previous[signal];
	bool recorded = record_crash(signal, info, context);
	struct sigaction now;

	if (!has_handler(next) || (next->sa_flags & SA_RESETHAND))
		sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
	if (!has_handler(next)) {
		if (info->si_code <= 0) /* a fault just happens again, but a signal must be sent again */
			raise(signal);
		return;
	}
	if (next->sa_flags & SA_SIGINFO)
		next->sa_sigaction(signal, info, context);
	else
		next->sa_handler(signal);
	/* A handler that returns, and leaves the signal handled, has mended the fault. */
	if (recorded && signal != SIGABRT && sigaction(signal, NULL, &now) == 0 && has_handler(&now))
		STORE(record->crash_signal, 0);
}

void signals_install(void)
{
	static bool installed; /* a child of fork inherits the handlers */
	struct sigaction action = {.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};

	if (!installed) {
		installed = true;
		sigfillset(&action.sa_mask);
		action.sa_sigaction = on_fatal_signal;
		for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
			sigaction(fatal_signals[i], &action, &previous[fatal_signals[i]]);
		action.sa_sigaction = on_stack_request;
		sigaction(STACK_SIGNAL, &action, NULL);
	}
	record->stack_signal = STACK_SIGNAL;
}

bool signals_handle_faults(void)
{
	struct sigaction now;

	return sigaction(SIGSEGV, NULL, &now) == 0 && now.sa_sigaction == on_fatal_signal;
}

static void change_ours(int (*change)(sigset_t *, int), sigset_t *set)
{
	for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
		change(set, fatal_signals[i]);
	change(set, STACK_SIGNAL);
}

void signals_unblock(void)
{
	sigset_t ours;

	sigemptyset(&ours);
	change_ours(sigaddset, &ours);
	pthread_sigmask(SIG_UNBLOCK, &ours, NULL);
}

/* The threads of providers and devices block every signal, and a blocked fault kills without a trace. */
EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
	enum role role = LOAD(record) ? role_of(frame_at(CALLER)) : ROLE_OTHER;
	sigset_t narrowed;

	if (set && how != SIG_UNBLOCK && (role == ROLE_PROVIDER || role == ROLE_DEVICE)) {
		narrowed = *set;
		change_ours(sigdelset, &narrowed);
		set = &narrowed;
	}
	return NEXT(pthread_sigmask)(how, set, old);
}
