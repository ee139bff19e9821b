/* A destroyed object stays in a bounded history, so that a later use of it can be told. Its memory
 * is kept from the allocator meanwhile: otherwise the next object would take its address, and a
 * second destroy would look like that one's first. */
#include "objects.h"

#include <malloc.h>
#include <string.h>

enum {
	HISTORY = 8192
};

struct table objects = {.node_size = sizeof(struct object)};

static struct object *history[HISTORY];
static uint32_t history_next;
static uint64_t serials;
static struct filter not_live;

void objects_forget(void)
{
	table_forget(&objects);
	memset(history, 0, sizeof(history));
	memset(&not_live, 0, sizeof(not_live));
}

static struct object *find_locked(struct use use)
{
	struct object *object = table_find(&objects, use.handle);

	return object && object->kind == use.kind ? object : NULL;
}

static void set_life_locked(struct object *object, enum life life)
{
	ADD(*filter_slot(&not_live, object->node.key), (life != LIVE) - (object->life != LIVE));
	object->life = life;
}

static void adjust_users_locked(const struct object *object, int change)
{
	for (int i = 0; i < MAX_USES; i++) {
		struct object *parent = object->parents[i] ? table_find(&objects, object->parents[i]) : NULL;

		if (parent && (change > 0 || parent->users > 0))
			parent->users += change;
	}
}

static void retire_locked(struct object *object)
{
	count_freed(object->made, 0);
	adjust_users_locked(object, -1);
	owner_release_locked(object);
	set_life_locked(object, DEAD);
}

/* Removes every trace of an object. Returns memory to free once the lock is dropped. */
static void *erase_locked(struct object *object)
{
	if (!object)
		return NULL;
	void *memory = object->quarantined;

	if (object->life == DEAD)
		history[object->history_slot] = NULL;
	else
		retire_locked(object);
	set_life_locked(object, LIVE);
	table_unlink(&objects, &object->node);
	table_recycle(&objects, &object->node);
	return memory;
}

/* An address that the allocator gave out again cannot be in quarantine, so there is nothing to free. */
static void vacate_locked(const void *handle)
{
	erase_locked(table_find(&objects, handle));
}

void object_made(struct use made, struct frame by, const struct use parents[MAX_USES])
{
	LOCKED();
	vacate_locked(made.handle);
	struct object *object = table_add(&objects, made.handle);

	if (!object)
		return;
	object->kind = made.kind;
	object->serial = ++serials;
	object->made = site_locked(made.kind, by);
	for (int i = 0; i < MAX_USES; i++)
		object->parents[i] = parents[i].handle;
	adjust_users_locked(object, +1);
	count_made(object->made, 0);
}

void object_untracked(const void *handle)
{
	LOCKED();
	vacate_locked(handle);
}

void object_reparent(struct use use, const void *parent)
{
	LOCKED();
	struct object *object = find_locked(use);

	if (!object || object->life != LIVE)
		return;
	adjust_users_locked(object, -1);
	object->parents[0] = parent;
	adjust_users_locked(object, +1);
}

bool object_is_live(struct use use)
{
	LOCKED();
	const struct object *object = find_locked(use);

	return object && object->life == LIVE;
}

static void report_misuse_locked(enum incident_type what, const struct object *object, enum call call,
				 uint16_t at)
{
	report_locked((struct incident){
		.what = what,
		.kind = object->kind,
		.call = call,
		.at = at,
		.made = object->made,
		.freed = what == INCIDENT_DESTROY_IN_USE ? 0 : object->freed,
		.handle = (uintptr_t)object->node.key,
	});
}

bool object_is_dead(struct use use, enum call call, uintptr_t caller)
{
	if (!use.handle || !LOAD(*filter_slot(&not_live, use.handle)))
		return false;
	struct frame by = locate(caller);
	LOCKED();
	const struct object *object = find_locked(use);

	if (!object || object->life != DEAD)
		return false;
	report_misuse_locked(INCIDENT_USE_AFTER_DESTROY, object, call, site_locked(use.kind, by));
	return true;
}

bool destruction_begin(struct destruction *destruction, struct frame by, bool judged)
{
	LOCKED();
	struct object *object = find_locked(destruction->object);

	if (!object || (object->life != LIVE && !judged))
		return true;
	uint16_t site = site_locked(object->kind, by);

	if (object->life != LIVE) {
		report_misuse_locked(INCIDENT_DOUBLE_DESTROY, object, destruction->call, site);
		return false;
	}
	destruction->serial = object->serial;
	destruction->in_use |= object->users > 0;
	object->freed = site;
	set_life_locked(object, DYING);
	destruction->outer = self.dying;
	self.dying = object->node.key;
	return true;
}

static void *bury(const struct destruction *destruction, int error)
{
	LOCKED();
	struct object *object = find_locked(destruction->object);

	if (!object || object->serial != destruction->serial)
		return NULL;
	if (destruction->in_use || error == EBUSY)
		report_misuse_locked(INCIDENT_DESTROY_IN_USE, object, destruction->call, object->freed);
	if (error) {
		set_life_locked(object, LIVE);
		return NULL;
	}
	retire_locked(object);
	void *oldest = erase_locked(history[history_next]);

	object->history_slot = history_next;
	history[history_next] = object;
	history_next = (history_next + 1) % HISTORY;
	return oldest;
}

void destruction_end(const struct destruction *destruction, int error)
{
	KEEP_ERRNO();
	if (!destruction->serial)
		return;
	self.dying = destruction->outer;
	real_free(bury(destruction, error));
}

/* A driver may put the handle anywhere in its own structure. */
static const void *handle_in(void *block)
{
	return self.dying && (uintptr_t)self.dying - (uintptr_t)block < malloc_usable_size(block) ? self.dying
												  : block;
}

bool object_quarantine(void *block)
{
	const void *handle = handle_in(block);

	if (!LOAD(*filter_slot(&not_live, handle)))
		return false;
	LOCKED();
	struct object *object = table_find(&objects, handle);

	if (!object || object->life == LIVE || object->quarantined)
		return false;
	object->quarantined = block;
	return true;
}
