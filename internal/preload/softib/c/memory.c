/* Memory regions, their keys, and checked copies to and from them. */
#include <sys/mman.h>

#include "objects.h"

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

#define REMOTE_CHANGES (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define KNOWN_ACCESS                                                                                         \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | REMOTE_CHANGES | IBV_ACCESS_MW_BIND |             \
	 IBV_ACCESS_ZERO_BASED | ACCESS_HUGE_PAGES | ACCESS_OPTIONAL)
#define EFA_ACCESS (IBV_ACCESS_LOCAL_WRITE | ACCESS_OPTIONAL)

/* A key is a place in the table, then a byte that changes with each use of the place. */
#define TAG_BITS 8
#define TAGS 255
#define PLACE_MASK 0xffffffu
#define FIRST_PLACES 256
/* A remote key differs in these bits. The highest puts it past any table, so neither passes for the other. */
#define REMOTE_KEY 0x800000a0u

static struct {
	struct place {
		struct mr *mr;
		uint32_t uses;
	} * places;
	uint32_t size, live, cursor;
	uint32_t salt; /* so that one process's key means nothing in another */
} keys;

void keys_forget(void)
{
	memset(&keys, 0, sizeof(keys));
}

static bool grow_keys(void)
{
	uint32_t size = keys.size ? 2 * keys.size : FIRST_PLACES;
	struct place *places = realloc(keys.places, size * sizeof(*places));

	if (!places)
		return false;
	if (!keys.size)
		keys.salt = sib.token * 2654435761u >> TAG_BITS;
	memset(places + keys.size, 0, (size - keys.size) * sizeof(*places));
	keys.places = places;
	keys.size = size;
	return true;
}

static bool take_key(struct mr *mr)
{
	if (2 * keys.live >= keys.size && !grow_keys())
		return false;
	do
		keys.cursor = (keys.cursor + 1) % keys.size;
	while (keys.places[keys.cursor].mr);
	struct place *place = &keys.places[keys.cursor];

	place->mr = mr;
	keys.live++;
	mr->key = (keys.cursor + keys.salt) << TAG_BITS | (1 + place->uses++ % TAGS);
	return true;
}

static uint32_t place_of(uint32_t key)
{
	return ((key >> TAG_BITS) - keys.salt) & PLACE_MASK;
}

static unsigned char *memory_at(const struct pd *pd, uint32_t key, uint64_t address, uint64_t length,
				uint32_t access)
{
	const struct mr *mr = place_of(key) < keys.size ? keys.places[place_of(key)].mr : NULL;

	if (!mr || mr->key != key || mr->pd != pd || (mr->access & access) != access)
		return NULL;
	if (address < mr->iova || length > mr->length || address - mr->iova > mr->length - length)
		return NULL;
	return mr->memory + (address - mr->iova);
}

unsigned char *memory_remote(const struct pd *pd, uint32_t rkey, uint64_t address, uint64_t length,
			     uint32_t access)
{
	return memory_at(pd, rkey ^ REMOTE_KEY, address, length, access);
}

bool memory_check(const struct pd *pd, const struct ibv_sge *sges, int count, uint32_t access)
{
	for (const struct ibv_sge *sge = sges; sge < sges + count; sge++)
		if (sge->length && !memory_at(pd, sge->lkey, sge->addr, sge->length, access))
			return false;
	return true;
}

/* Finds the bytes at *offset of the list, and steps past at most size of them. */
static unsigned char *next_piece(const struct pd *pd, const struct ibv_sge **sge, uint64_t *offset,
				 uint32_t *size, uint32_t access)
{
	while (*offset >= (*sge)->length)
		*offset -= (*sge)++->length;
	unsigned char *memory = memory_at(pd, (*sge)->lkey, (*sge)->addr, (*sge)->length, access);
	uint64_t start = *offset;

	*size = MIN(*size, (*sge)->length - start);
	*offset += *size;
	return memory ? memory + start : NULL;
}

bool memory_gather(const struct pd *pd, const struct ibv_sge *sges, uint64_t offset, void *to, uint32_t size)
{
	for (uint32_t done = 0, piece; (piece = size - done); done += piece) {
		const unsigned char *from = next_piece(pd, &sges, &offset, &piece, 0);

		if (!from)
			return false;
		copy_to_ring((char *)to + done, from, piece);
	}
	return true;
}

bool memory_scatter(const struct pd *pd, const struct ibv_sge *sges, uint64_t offset, const void *from,
		    uint32_t size)
{
	for (uint32_t done = 0, piece; (piece = size - done); done += piece) {
		unsigned char *to = next_piece(pd, &sges, &offset, &piece, IBV_ACCESS_LOCAL_WRITE);

		if (!to)
			return false;
		memcpy(to, (const char *)from + done, piece);
	}
	return true;
}

/*
 * Pinning would refuse memory that is not mapped, or lacks the rights. This checks the whole mapping,
 * but the rights only at both ends, so that a large region costs no memory until it is used.
 */
static bool is_usable(uintptr_t start, size_t length, bool writable)
{
	uintptr_t page = sysconf(_SC_PAGESIZE);
	void *first = (void *)(start & -page), *last = (void *)((start + length - 1) & -page);
	int advice = writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;

	/* Directly, since a sanitizer would take the whole pages for an access. */
	if (syscall(SYS_msync, first, (char *)last - (char *)first + page, MS_ASYNC) != 0)
		return false;
	if (madvise(first, page, advice) == 0)
		return last == first || madvise(last, page, advice) == 0;
	return madvise(first, 0, advice) != 0; /* Before Linux 5.14 there is no telling. */
}

static int check_region(uintptr_t start, size_t length, uint64_t iova, unsigned int access)
{
	if (access & IBV_ACCESS_ON_DEMAND || (sib.profile.driver == SIB_EFA && access & ~EFA_ACCESS))
		return EOPNOTSUPP;
	if (access & ~KNOWN_ACCESS || (access & REMOTE_CHANGES && !(access & IBV_ACCESS_LOCAL_WRITE)))
		return EINVAL;
	if (!length || length > sib.profile.max_mr_size || start + length < start || iova + length < iova)
		return EINVAL;
	return is_usable(start, length, access & IBV_ACCESS_LOCAL_WRITE) ? 0 : EFAULT;
}

SIB_EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *domain, void *start, size_t length, uint64_t iova,
					   unsigned int access)
{
	int error = check_region((uintptr_t)start, length, iova, access);

	sib_lock();
	struct pd *pd = pd_of(domain);
	if (!pd || error)
		return sib_unlock_made(NULL, pd ? error : EINVAL);
	struct mr *mr =
		object_new_pinned(KIND_MR, sizeof(*mr), pd->object.context, (uintptr_t)start, length, &error);
	if (!mr)
		return sib_unlock_made(NULL, error);
	if (!take_key(mr)) {
		object_free(&mr->object);
		return sib_unlock_made(NULL, ENOMEM);
	}
	mr->pd = pd;
	mr->memory = start;
	mr->iova = access & IBV_ACCESS_ZERO_BASED ? 0 : iova;
	mr->length = length;
	mr->access = access;
	mr->verbs = (struct ibv_mr){
		.context = verbs_of(&mr->object),
		.pd = domain,
		.addr = start,
		.length = length,
		.handle = place_of(mr->key),
		.lkey = mr->key,
		.rkey = mr->key ^ REMOTE_KEY,
	};
	pd->object.users++;
	return sib_unlock_made(&mr->verbs, 0);
}

SIB_EXPORT struct ibv_mr *(ibv_reg_mr_iova)(struct ibv_pd *pd, void *start, size_t length, uint64_t iova,
					    int access)
{
	return ibv_reg_mr_iova2(pd, start, length, iova, access);
}

SIB_EXPORT struct ibv_mr *(ibv_reg_mr)(struct ibv_pd *pd, void *start, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, start, length, (uintptr_t)start, access);
}

void mr_destroy(struct object *object)
{
	struct mr *mr = container_of(object, struct mr, object);

	links_settle();
	requesters_spill(mr->key);
	keys.places[place_of(mr->key)].mr = NULL;
	keys.live--;
	mr->pd->object.users--;
	object_free(object);
}

SIB_EXPORT int ibv_dereg_mr(struct ibv_mr *handle)
{
	sib_lock();
	return sib_unlock_with(object_destroy(mr_of(handle), mr_destroy));
}
