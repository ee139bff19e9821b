package device

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <infiniband/verbs.h>

// The calls go straight to the device's library. The ledger would count them as the provider's, and
// spend its faults on them.
static void *device_library(void)
{
	Dl_info soft;
	void *mark = dlsym(RTLD_DEFAULT, "softib_version");

	return dlopen(mark && dladdr(mark, &soft) ? soft.dli_fname : "libibverbs.so.1", RTLD_NOW);
}

#define VERB(name) ((__typeof__(&name))dlsym(library, #name))

enum { MOST_PKEYS = 256 };

struct limits {
	int depth, completions, inline_bytes, pkey_count;
	uint16_t pkeys[MOST_PKEYS];
};

// No attribute has the limit on inline data, so this bisects with queue pairs.
static int most_inline(void *library, struct ibv_context *context, int wanted)
{
	struct ibv_pd *pd = VERB(ibv_alloc_pd)(context);
	struct ibv_cq *cq = VERB(ibv_create_cq)(context, 2, NULL, NULL, 0);
	int taken = 0, refused = wanted + 1;

	for (int size = wanted; pd && cq && size > taken; size = (taken + refused) / 2) {
		struct ibv_qp_init_attr attr = {
			.qp_type = IBV_QPT_RC, .send_cq = cq, .recv_cq = cq,
			.cap = {.max_send_wr = 1, .max_send_sge = 1, .max_inline_data = size},
		};
		struct ibv_qp *qp = VERB(ibv_create_qp)(pd, &attr);

		if (qp) {
			VERB(ibv_destroy_qp)(qp);
			taken = size;
		} else {
			refused = size;
		}
	}
	if (cq)
		VERB(ibv_destroy_cq)(cq);
	if (pd)
		VERB(ibv_dealloc_pd)(pd);
	return taken;
}

static int measure(void *library, struct ibv_device *device, int port, struct limits *limits)
{
	struct ibv_context *context = VERB(ibv_open_device)(device);
	struct ibv_device_attr attr;
	__be16 key;

	if (!context)
		return 0;
	int found = VERB(ibv_query_device)(context, &attr) == 0;
	if (found) {
		limits->depth = attr.max_qp_wr;
		limits->completions = attr.max_cqe;
		limits->inline_bytes = most_inline(library, context, limits->inline_bytes);
	}
	for (int i = 0; found && device->transport_type == IBV_TRANSPORT_IB && i < attr.max_pkeys; i++) {
		if (limits->pkey_count == MOST_PKEYS || VERB(ibv_query_pkey)(context, port, i, &key))
			break;
		if (key)
			limits->pkeys[limits->pkey_count++] = be16toh(key);
	}
	VERB(ibv_close_device)(context);
	return found;
}

static int limits_of(const char *name, int port, struct limits *limits)
{
	void *library = device_library();
	struct ibv_device **list = library ? VERB(ibv_get_device_list)(NULL) : NULL;
	int found = 0;

	for (int i = 0; list && list[i]; i++)
		if (strcmp(list[i]->name, name) == 0)
			found = measure(library, list[i], port, limits);
	if (list)
		VERB(ibv_free_device_list)(list);
	return found;
}
*/
import "C"

import "unsafe"

// Limits are what bounds a provider's settings on one port.
type Limits struct {
	QueueDepth, Completions int
	// Inline is the most inline data that a queue pair takes, up to what was asked.
	Inline int
	// PKeys are the port's partition keys, the default one first.
	PKeys []uint16
}

// LimitsOf measures a device, if it is there and opens. Call it in a worker.
func LimitsOf(name string, port, inline int) (limits Limits, found bool) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	measured := C.struct_limits{inline_bytes: C.int(inline)}
	if C.limits_of(cName, C.int(port), &measured) == 0 {
		return limits, false
	}
	limits.QueueDepth, limits.Completions = int(measured.depth), int(measured.completions)
	limits.Inline = int(measured.inline_bytes)
	for _, key := range measured.pkeys[:measured.pkey_count] {
		limits.PKeys = append(limits.PKeys, uint16(key))
	}
	return limits, true
}
