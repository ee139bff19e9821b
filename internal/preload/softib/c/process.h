/*
 * This process's place in the fabric. One lock guards all private state, and every function of the
 * device expects it to be held, apart from the verbs themselves and those that say otherwise.
 * No lock is shared with another process.
 */
#ifndef SOFTIB_PROCESS_H
#define SOFTIB_PROCESS_H

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "control.h"
#include "list.h"
#include "softib.h"

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

/* How often work that waits on a peer checks that the peer still lives. */
#define LIVENESS_PERIOD (20 * MILLISECOND)

struct process {
	struct sib_control *control;
	struct sib_profile profile;
	int rank, node;
	uint16_t lid;	     /* names the node also where the port reports no LID */
	uint32_t generation; /* grows in a forked child, which so disowns its parent's objects */

	/* While a context is open: */
	struct sib_member *member;
	uint32_t slot, token;
	int wire_fd;
	struct list contexts;
};

extern struct process sib;

/* Orders earlier stores before later loads. ThreadSanitizer knows no fences, but accepts this. */
static inline void sib_fence(void)
{
#ifdef __SANITIZE_THREAD__
	uint32_t word = 0;

	sib_add(&word, 1);
#else
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

/* process.c */

void sib_lock(void);
void sib_unlock(void);
/* Unlocks, and reports error, if there is one, in errno and as the result. */
int sib_unlock_with(int error);
/* Unlocks, and returns made, or NULL with errno set if there is an error. */
void *sib_unlock_made(void *made, int error);
bool sib_lock_is_wanted(void);
/* Waits, with the lock released, until some thread calls sib_broadcast. */
void sib_wait(void);
void sib_broadcast(void);
/* Releases the lock for a moment. */
void sib_pause(uint64_t nanoseconds);

/* Maps the control file and takes a rank and a LID, once. False outside a fabric. */
bool process_attach(void);
int process_open_file(const char *name, int flags);
/* These two count the open contexts. The caller does not hold the lock. */
int process_join(void);
void process_leave(void);

/* member.c */

int member_join(void);
void member_leave(void);
bool member_slot_is_held(uint32_t slot);

static inline uint32_t token_slot(uint32_t token)
{
	return token % SIB_MAX_MEMBERS;
}

/* number.c: QP and XRC SRQ numbers */

struct object;

/* Returns 0 if there is no number, or no memory. */
uint32_t number_take(struct object *object);
void number_release(uint32_t number);
struct object *number_find(uint32_t number);
/* The token of the member that owns a number, or 0. */
uint32_t number_owner(uint32_t number);
void numbers_stop(void);
void numbers_forget(void);

/* progress.c */

int progress_start(void);
/* Releases the lock while it waits for the thread. */
void progress_stop(void);
/* Has the timers run at that time, or earlier. */
void progress_schedule(uint64_t when);
/* The program polls, so it needs no thread. Needs no lock. */
void progress_note_poll(void);
/* The program is about to sleep, so the thread must take over. */
void progress_note_sleep(void);

/* The low bits of sib_member.rest. The others count the rests. */
enum rest {
	REST_AWAKE,
	REST_NAPPING, /* the program polls; the thread looks again shortly */
	REST_ASLEEP,
	REST_MASK = 3,
};

/* outage.c */

bool port_is_active(void);
void port_start(void);
/* Raises the port events that are due. */
void port_watch(void);
bool outage_separates(int rank);

#endif
