/*
 * Memory for objects. It never goes back to malloc, so a dead handle can always be recognised, and it
 * rests for a while before it serves as another object of the same kind.
 */
#include "objects.h"

#define QUARANTINE 4096

static struct pool {
	struct list dead;
	uint32_t dead_count, live_count;
} pools[KINDS];

static uint32_t limit_of(enum kind kind)
{
	const uint32_t limits[KINDS] = {
		[KIND_QP] = sib.profile.max_qp, [KIND_SRQ] = sib.profile.max_srq,
		[KIND_AH] = sib.profile.max_ah, [KIND_MR] = sib.profile.max_mr,
		[KIND_CQ] = sib.profile.max_cq, [KIND_PD] = sib.profile.max_pd,
	};

	return limits[kind] ? limits[kind] : UINT32_MAX;
}

void *object_new(enum kind kind, size_t size, struct context *owner)
{
	struct pool *pool = &pools[kind];
	struct object *object;

	if (pool->live_count >= limit_of(kind))
		return NULL;
	if (pool->dead_count > QUARANTINE) {
		object = container_of(pool->dead.next, struct object, node);
		list_remove(&object->node);
		pool->dead_count--;
		memset(object, 0, size);
	} else if (!(object = calloc(1, size))) {
		return NULL;
	}
	pool->live_count++;
	object->context = owner;
	list_append(owner ? &owner->objects[kind] : &sib.contexts, &object->node);
	sib_store(&object->tag, tag_of(kind));
	return object;
}

void *object_new_pinned(enum kind kind, size_t size, struct context *owner, uintptr_t start, uint64_t bytes,
			int *error)
{
	struct object *object = object_new(kind, size, owner);

	*error = object ? pin(object, start, bytes) : ENOMEM;
	if (object && *error)
		object_free(object);
	return *error ? NULL : object;
}

void object_free(struct object *object)
{
	struct pool *pool = &pools[object->tag - tag_of(0)];

	sib_store(&object->tag, 0);
	unpin(object);
	list_remove(&object->node);
	if (!list_linked(&pool->dead))
		list_init(&pool->dead);
	list_append(&pool->dead, &object->node);
	pool->dead_count++;
	pool->live_count--;
}

void objects_forget(void)
{
	for (int kind = 0; kind < KINDS; kind++)
		pools[kind].live_count = 0;
	keys_forget();
	pins_forget();
}

int object_destroy(void *handle, void (*destroy)(struct object *object))
{
	struct object *object = handle;

	/* As in libibverbs, this waits until the program has acknowledged the object's events. */
	while (object && object->tag && !object->users && object->unacked)
		sib_wait();
	if (!object || !object->tag)
		return EINVAL;
	if (object->users)
		return EBUSY;
	destroy(object);
	return 0;
}
