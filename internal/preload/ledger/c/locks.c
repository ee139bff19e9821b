/*
 * The provider's mutexes. A missing lock shows as a race once in a long while, and a missing unlock only if
 * that mutex is wanted again. Both show at once as a pair that does not match.
 */
#include "ledger.h"

#include <pthread.h>
#include <unistd.h>

/* The device's own locks, and the ledger's, are taken inside a wrapped call or from their own code. */
static bool by_provider(uintptr_t caller)
{
	return self.activity != IN_APPLICATION && !self.depth && record &&
	       role_of(frame_at(caller)) == ROLE_PROVIDER;
}

static void report(enum incident_type what, struct origin place)
{
	struct frame frame = with_outer(frame_at(place.caller), place);
	LOCKED();

	report_locked(
		(struct incident){.what = what, .kind = KIND_THREAD, .at = site_locked(KIND_THREAD, frame)});
}

void locks_expect(unsigned held)
{
	for (; self.locks_held > held; self.locks_held--)
		if (record)
			report(INCIDENT_LOCK_KEPT, self.locks[self.locks_held - 1].taken_at);
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	PASS_POINT(POINT_pthread_mutex_lock, CALLER);
	int error = NEXT(pthread_mutex_lock)(mutex);

	if (!error && self.locks_held < COUNT_OF(self.locks) && by_provider(CALLER))
		self.locks[self.locks_held++] = (struct held_lock){mutex, ORIGIN};
	return error;
}

/* Whoever the caller seems to be: a tail call hides the provider. */
static bool forget(const pthread_mutex_t *mutex)
{
	for (unsigned i = self.locks_held; i-- > 0;) {
		if (self.locks[i].mutex == mutex) {
			self.locks[i] = self.locks[--self.locks_held];
			return true;
		}
	}
	return false;
}

/* The list lacks what was taken in other ways, or before the provider was known, so glibc has the last word.
 * What is no mutex any more is a matter of the heap. */
static bool is_not_ours(const pthread_mutex_t *mutex)
{
	return (unsigned)mutex->__data.__kind <= PTHREAD_MUTEX_ADAPTIVE_NP &&
	       mutex->__data.__owner != thread_id();
}

EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	PASS_POINT(POINT_pthread_mutex_unlock, CALLER);
	if (!forget(mutex) && by_provider(CALLER) && is_not_ours(mutex))
		report(INCIDENT_LOCK_NOT_HELD, ORIGIN);
	int error = NEXT(pthread_mutex_unlock)(mutex);

	if (!self.locks_held) {
		PASS_POINT(POINT_unlocked, CALLER);
		if (self.unloading && by_provider(CALLER))
			await_leaving_threads();
	}
	return error;
}
