/* An address handle belongs to the endpoint whose event announced it, and must be gone once that
 * endpoint is freed. One that was announced to several endpoints has no owner. */
#include "objects.h"

struct owner {
	struct node node;
	size_t live_ahs;
	/* Set while dat_ep_free runs. The owner is out of the table then, since a new endpoint may
	 * take the address before that call returns. */
	bool leaving;
};

static struct table owners = {.node_size = sizeof(struct owner)};

void owners_forget(void)
{
	table_forget(&owners);
}

static struct object *live_ah_locked(const void *handle)
{
	struct object *ah = table_find(&objects, handle);

	return ah && ah->kind == KIND_AH && ah->life == LIVE ? ah : NULL;
}

void owner_release_locked(struct object *ah)
{
	struct owner *owner = ah->owner;

	ah->owner = NULL;
	if (owner && --owner->live_ahs == 0 && !owner->leaving) {
		table_unlink(&owners, &owner->node);
		table_recycle(&owners, &owner->node);
	}
}

void owner_claim(const void *endpoint, const void *handle)
{
	LOCKED();
	struct object *ah = live_ah_locked(handle);

	if (!ah || !endpoint || ah->shared)
		return;
	if (ah->owner) {
		ah->shared = ah->owner->node.key != endpoint;
		if (ah->shared)
			owner_release_locked(ah);
		return;
	}
	ah->owner = table_find(&owners, endpoint);
	if (ah->owner || (ah->owner = table_add(&owners, endpoint)))
		ah->owner->live_ahs++;
}

struct owner *owner_begin_free(const void *endpoint)
{
	LOCKED();
	struct owner *owner = table_find(&owners, endpoint);

	if (owner) {
		owner->leaving = true;
		table_unlink(&owners, &owner->node);
	}
	return owner;
}

static void report_survivors_locked(struct owner *owner, struct frame by)
{
	for (size_t i = 0; i < objects.bucket_count && owner->live_ahs; i++) {
		for (struct node *node = objects.buckets[i]; node; node = node->next) {
			struct object *ah = (struct object *)node;

			if (ah->owner != owner)
				continue;
			owner_release_locked(ah);
			if (ah->life == LIVE)
				report_locked((struct incident){
					.what = INCIDENT_OUTLIVED_ENDPOINT,
					.kind = KIND_AH,
					.call = CALL_ibv_destroy_ah,
					.at = site_locked(KIND_AH, by),
					.made = ah->made,
					.handle = (uintptr_t)node->key,
				});
		}
	}
}

void owner_end_free(struct owner *owner, bool freed, uintptr_t caller)
{
	if (!owner)
		return;
	struct frame by = locate(caller);
	LOCKED();

	if (freed)
		report_survivors_locked(owner, by);
	owner->leaving = false;
	if (owner->live_ahs)
		table_link(&owners, &owner->node);
	else
		table_recycle(&owners, &owner->node);
}

void note_ah_free(const void *handle)
{
	LOCKED();
	struct object *ah = live_ah_locked(handle);

	if (ah && !ah->deferred) {
		ah->deferred = true;
		record->totals.deferred_ahs++;
	}
}
