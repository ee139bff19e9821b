/* Verbs and rdmacm objects, by handle. */
#pragma once

#include "table.h"

enum {
	MAX_USES = 5
};

/* An object that a call refers to. A NULL handle stands for none. */
struct use {
	enum kind kind;
	const void *handle;
};

enum life {
	LIVE,
	DYING,
	DEAD
};

struct object {
	struct node node;
	uint8_t kind, life;
	bool deferred, shared;
	uint16_t made, freed; /* sites */
	uint32_t users;	      /* live objects that were made from this one */
	uint32_t history_slot;
	uint64_t serial;
	const void *parents[MAX_USES];
	struct owner *owner;
	void *quarantined;
};

extern struct table objects;

void objects_forget(void);
void object_made(struct use object, struct frame by, const struct use parents[MAX_USES]);
/* Tells that an object which the ledger does not track has taken this address. */
void object_untracked(const void *handle);
void object_reparent(struct use object, const void *parent);
bool object_is_live(struct use object);
/* Reports a use after destroy, if this is one. */
bool object_is_dead(struct use object, enum call call, uintptr_t caller);

/* A destroy in progress. Its serial is 0 if the ledger does not know the object. */
struct destruction {
	struct use object;
	enum call call;
	uint64_t serial;
	const void *outer; /* the handle of the destroy that this one is part of */
	bool in_use;
};
/* Returns false for a double destroy. One by the device's own libraries is not judged. */
bool destruction_begin(struct destruction *destruction, struct frame by, bool judged);
void destruction_end(const struct destruction *destruction, int error);

/* Takes over the memory of a destroyed object in place of free, and says whether it did. */
bool object_quarantine(void *block);

/* owners.c: which endpoint an address handle was given to. */

void owners_forget(void);
void owner_claim(const void *endpoint, const void *ah);
void owner_release_locked(struct object *ah);
struct owner *owner_begin_free(const void *endpoint);
void owner_end_free(struct owner *owner, bool freed, uintptr_t caller);
void note_ah_free(const void *ah);
