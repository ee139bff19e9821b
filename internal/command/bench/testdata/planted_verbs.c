/* Preloaded ahead of the software fabric, this flips a bit in one send or write in mid-run. */
#include <dlfcn.h>

#include <infiniband/verbs.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

enum {
	VICTIM = 7,
	VICTIM_SIZE = 1000
};

static int (*post_send)(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);
static void (*set_sge)(struct ibv_qp_ex *, uint32_t, uint64_t, uint32_t);

static void maybe_flip(uint64_t address, uint32_t length)
{
	static int seen;

	if (length == VICTIM_SIZE && seen++ == VICTIM)
		((char *)(uintptr_t)address)[VICTIM_SIZE / 2] ^= 1;
}

static int planted_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	if (wr->num_sge)
		maybe_flip(wr->sg_list->addr, wr->sg_list->length);
	return post_send(qp, wr, bad);
}

static void planted_set_sge(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint32_t length)
{
	maybe_flip(address, length);
	set_sge(qp, key, address, length);
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	if (context->ops.post_send != planted_post_send)
		post_send = context->ops.post_send;
	context->ops.post_send = planted_post_send;
	return REAL(ibv_alloc_pd)(context);
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *plain)
{
	struct ibv_qp_ex *qp = REAL(ibv_qp_to_qp_ex)(plain);

	set_sge = qp->wr_set_sge;
	qp->wr_set_sge = planted_set_sge;
	return qp;
}
