#include "dat.h"
#include "objects.h"

#include <netinet/in.h>

#define DAT_EXTENSIONS 1
#include <dat2/udat.h>
#include <dat2/dat_ib_extensions.h>

static uint32_t without_libdat(word a, word b, ...)
{
	(void)a;
	(void)b;
	return DAT_CLASS_ERROR | DAT_PROVIDER_NOT_FOUND;
}

struct dat_call dat_enter(enum activity activity, const char *symbol, dat_function *cache)
{
	struct dat_call call = {.before = self.activity,
				.locks_held = self.locks_held,
				.outermost = self.activity <= IN_PROVIDER_THREAD};

	activate();
	if (!LOAD(*cache)) {
		STORE(*cache, (dat_function)next_in_library(symbol, NULL, "libdat2.so.2"));
		modules_refresh();
	}
	call.real = LOAD(*cache) ? LOAD(*cache) : without_libdat;
	if (call.before == IN_APPLICATION)
		visit_begin();
	if (call.outermost) {
		self.activity = activity;
		self.allocated = self.writes_coverage = false;
	}
	return call;
}

/* The kind of verbs object that belongs to the DAT object which a call makes or frees, or KIND_COUNT. */
static inline enum kind kind_owned(enum activity activity)
{
	switch (activity) {
	case IN_dat_pz_create:
	case IN_dat_pz_free:
		return KIND_PD;
	case IN_dat_lmr_create:
	case IN_dat_lmr_free:
		return KIND_MR;
	case IN_dat_evd_create:
	case IN_dat_evd_free:
		return KIND_CQ;
	case IN_dat_srq_create:
	case IN_dat_srq_free:
		return KIND_SRQ;
	case IN_dat_ep_create:
	case IN_dat_ep_create_with_srq:
	case IN_dat_ep_free:
		return KIND_QP;
	default:
		return KIND_COUNT;
	}
}

/* Makes a call, and counts the owners of verbs objects. The count errs upwards, wherever the process stops.
 */
static inline uint32_t counting_owners(const struct dat_call *call, enum activity activity, WORDS)
{
	enum kind kind = kind_owned(activity);
	bool frees = activity == IN_dat_pz_free || activity == IN_dat_lmr_free ||
		     activity == IN_dat_evd_free || activity == IN_dat_srq_free || activity == IN_dat_ep_free;

	/* A provider that makes endpoints itself may have any number. */
	if ((activity == IN_dat_psp_create || activity == IN_dat_psp_create_any) &&
	    (int)d == DAT_PSP_PROVIDER_FLAG)
		ADD(record->owners[KIND_QP], INT32_MAX);
	if (kind != KIND_COUNT && !frees)
		ADD(record->owners[kind], 1);
	uint32_t status = call->real(PASS_WORDS);

	if (kind != KIND_COUNT && frees == (status == DAT_SUCCESS))
		ADD(record->owners[kind], -1);
	return status;
}

#define PLAIN_WRAPPER(symbol)                                                                                \
	DAT_WRAPPER(symbol)                                                                                  \
	{                                                                                                    \
		DAT_ENTER(symbol, IN_##symbol);                                                              \
		return counting_owners(&call, IN_##symbol, PASS_WORDS);                                      \
	}
DAT_PLAIN_CALLS(PLAIN_WRAPPER)

static void begin_open(const struct dat_call *call)
{
	if (call->outermost) {
		ADD(record->ias_opened, 1);
		ADD(record->ias_open, 1);
	}
}

/* Opening and closing are when providers are loaded and unloaded. */
static uint32_t end_open(const struct dat_call *call, const char *name, uint32_t status)
{
	if (call->outermost && status != DAT_SUCCESS)
		ADD(record->ias_open, -1);
	if (call->outermost && status == DAT_SUCCESS)
		note_name(&record->providers, name);
	modules_refresh();
	return status;
}

static uint32_t end_close(const struct dat_call *call, uint32_t status)
{
	if (call->outermost && status == DAT_SUCCESS && ADD(record->ias_open, -1) == 0)
		heap_check();
	modules_refresh();
	return status;
}

DAT_WRAPPER(dat_ia_openv)
{
	DAT_ENTER(dat_ia_openv, IN_dat_ia_open);
	begin_open(&call);
	return end_open(&call, (const char *)a, call.real(PASS_WORDS));
}

DAT_WRAPPER(dat_ia_close)
{
	DAT_ENTER(dat_ia_close, IN_dat_ia_close);
	return end_close(&call, call.real(PASS_WORDS));
}

DAT_WRAPPER(dat_ep_free)
{
	DAT_ENTER(dat_ep_free, IN_dat_ep_free);
	struct owner *owner = owner_begin_free((void *)a);
	uint32_t status = counting_owners(&call, IN_dat_ep_free, PASS_WORDS);

	owner_end_free(owner, status == DAT_SUCCESS, CALLER);
	return status;
}

static uint32_t end_dequeue(const DAT_EVENT *event, uint32_t status)
{
	if (status == DAT_SUCCESS && event &&
	    (int)event->event_number == DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED) {
		const DAT_IB_EXTENSION_EVENT_DATA *extension = (const void *)event->event_extension_data;

		owner_claim(event->event_data.connect_event_data.ep_handle, extension->remote_ah.ah);
	}
	return status;
}

DAT_WRAPPER(dat_evd_wait)
{
	DAT_ENTER(dat_evd_wait, IN_dat_evd_wait);
	return end_dequeue((DAT_EVENT *)d, call.real(PASS_WORDS));
}

DAT_WRAPPER(dat_evd_dequeue)
{
	DAT_ENTER(dat_evd_dequeue, IN_dat_evd_dequeue);
	return end_dequeue((DAT_EVENT *)b, call.real(PASS_WORDS));
}

static enum activity extension_activity(int operation)
{
	switch (operation) {
	case DAT_IB_FETCH_AND_ADD_OP:
		return IN_dat_ib_post_fetch_and_add;
	case DAT_IB_CMP_AND_SWAP_OP:
		return IN_dat_ib_post_cmp_and_swap;
	case DAT_IB_RDMA_WRITE_IMMED_OP:
		return IN_dat_ib_post_rdma_write_immed;
	case DAT_IB_UD_SEND_OP:
		return IN_dat_ib_post_send_ud;
	case DAT_IB_UD_CM_FREE_OP:
		return IN_dat_ib_ud_cm_free;
	case DAT_IB_UD_AH_FREE_OP:
		return IN_dat_ib_ud_ah_free;
	case DAT_IB_OPEN_QUERY_OP:
		return IN_dat_ib_open_query;
	case DAT_IB_CLOSE_QUERY_OP:
		return IN_dat_ib_close_query;
	}
	return IN_dat_extension_op;
}

DAT_WRAPPER(dat_extension_op)
{
	enum activity activity = extension_activity((int)b);
	DAT_ENTER(dat_extension_op, activity);

	if (activity == IN_dat_ib_open_query)
		begin_open(&call);
	uint32_t status = call.real(PASS_WORDS);

	if (activity == IN_dat_ib_open_query)
		return end_open(&call, (const char *)c, status);
	if (activity == IN_dat_ib_close_query)
		return end_close(&call, status);
	if (activity == IN_dat_ib_ud_ah_free && status == DAT_SUCCESS && c)
		note_ah_free(((const DAT_IB_ADDR_HANDLE *)c)->ah);
	return status;
}
