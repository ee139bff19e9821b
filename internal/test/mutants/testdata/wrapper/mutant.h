/*
 * A provider library that loads a real one and plants one bug in it.
 *
 * Every hook is always in place, and only BUG tells a run with a bug from one without. A run
 * without one therefore shows that the hooks themselves do no harm.
 */
#pragma once

#define DAT_EXTENSIONS 1

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <dat2/udat.h>
#include <dat2/dat_ib_extensions.h>
#include <dat2/dat_registry.h>
#include <infiniband/verbs.h>

/*
 * BUG("area/name") is true if that bug is planted, and then says on standard error that it fired.
 * Put it last in a condition, so that it fires only where it changes something. The test finds
 * the bugs by these two macros, and plants them in ucm unless BUG_IN names another provider.
 */
#define BUG(name) fires(name)
#define BUG_IN(provider, name) fires(name)
bool fires(const char *name);

/* The provider's own functions, without any hook. */
extern DAT_PROVIDER real;

enum post_kind {
	POST_SEND,
	POST_RECV,
	POST_WRITE,
	POST_READ,
	POST_IMMED,
	POST_ADD,
	POST_SWAP,
	POST_DATAGRAM,
	POST_SHARED_RECV
};

/* A copy of the arguments of any call that posts a transfer. Its pointers may be NULL. */
struct post {
	enum post_kind kind;
	DAT_HANDLE queue;
	DAT_COUNT count;
	DAT_LMR_TRIPLET *local;
	DAT_RMR_TRIPLET *remote;
	DAT_IB_ADDR_HANDLE *route;
	DAT_DTO_COOKIE cookie;
	DAT_COMPLETION_FLAGS flags;
	uint64_t operand, compare;
	uint32_t immediate;
	bool dropped; /* report success, and post nothing */
};

/* An event on its way to the consumer, with its parts at hand. */
struct delivery {
	DAT_EVENT *event;
	DAT_EVENT_NUMBER number;
	DAT_DTO_COMPLETION_EVENT_DATA *completion;
	DAT_CONNECTION_EVENT_DATA *connection;
	DAT_CR_ARRIVAL_EVENT_DATA *request;
	DAT_IB_EXTENSION_EVENT_DATA *extension;
	bool dropped;
};

/* Whether the event is the successful completion of an operation, of DAT or of the extensions. */
bool completes(const struct delivery *delivery, enum post_kind kind);
bool completes_extension(const struct delivery *delivery, DAT_IB_EXT_TYPE type);
bool fails_with(const struct delivery *delivery, DAT_DTO_COMPLETION_STATUS status);
/* Makes the event the next one that its dispatcher gives. */
void deliver_next(const DAT_EVENT *event);
/* Takes the event that follows on the same dispatcher, if there is one. */
bool take_following(const DAT_EVENT *event, DAT_EVENT *following);

bool is_datagram_endpoint(DAT_EP_HANDLE ep);
bool in_state(DAT_EP_HANDLE ep, DAT_EP_STATE state);
/* Changes one named attribute in the answer to a query, and leaves the provider's own list alone. */
void set_attribute(DAT_PROVIDER_ATTR *attributes, const char *name, const char *value);
/* Allocates a block that nothing frees. */
void leak(size_t size);

static inline bool is_error(DAT_RETURN status, DAT_RETURN_TYPE type)
{
	return DAT_GET_TYPE(status) == type;
}

enum hook_kind {
	HOOK_FUNCTION,
	HOOK_IMPORT,
	HOOK_POST,
	HOOK_EVENT
};

struct hook {
	enum hook_kind kind;
	void *function;
	void **next;	    /* receives the function that this one replaces */
	size_t offset;	    /* in DAT_PROVIDER */
	const char *symbol; /* that the provider imports */
	struct hook *link;
};

extern struct hook *hooks;
void replace_import(void *library, const struct hook *hook);
bool was_posted_as(DAT_HANDLE queue, DAT_DTO_COOKIE cookie, enum post_kind kind);
void hook_posts(DAT_PROVIDER *table);
void hook_events(DAT_PROVIDER *table);

#define ADD_HOOK(name, ...)                                                                                  \
	__attribute__((constructor)) static void add_##name(void)                                            \
	{                                                                                                    \
		static struct hook hook = {.function = name, __VA_ARGS__};                                   \
		hook.link = hooks;                                                                           \
		hooks = &hook;                                                                               \
	}

/* WRAP(pz_free, DAT_PZ_HANDLE pz) { ... } replaces a function of the table, which is then next_pz_free. */
#define WRAP(name, ...)                                                                                      \
	static DAT_RETURN my_##name(__VA_ARGS__);                                                            \
	static __typeof__(real.name##_func) next_##name;                                                     \
	_Static_assert(__builtin_types_compatible_p(__typeof__(&my_##name), __typeof__(next_##name)),        \
		       #name);                                                                               \
	ADD_HOOK(my_##name, .kind = HOOK_FUNCTION, .next = (void **)&next_##name,                            \
		 .offset = offsetof(DAT_PROVIDER, name##_func))                                              \
	static DAT_RETURN my_##name(__VA_ARGS__)

/* The parameters of functions that several areas wrap. */
#define IA_QUERY_PARAMETERS                                                                                  \
	DAT_IA_HANDLE ia, DAT_EVD_HANDLE *async, DAT_IA_ATTR_MASK ia_mask, DAT_IA_ATTR *adapter,             \
		DAT_PROVIDER_ATTR_MASK provider_mask, DAT_PROVIDER_ATTR *provider
#define IA_QUERY_ARGUMENTS ia, async, ia_mask, adapter, provider_mask, provider
#define EP_CREATE_PARAMETERS                                                                                 \
	DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE receives, DAT_EVD_HANDLE requests,                \
		DAT_EVD_HANDLE connections, const DAT_EP_ATTR *attributes, DAT_EP_HANDLE *ep
#define EP_CREATE_ARGUMENTS ia, pz, receives, requests, connections, attributes, ep
#define CONNECT_PARAMETERS                                                                                   \
	DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR address, DAT_CONN_QUAL qualifier, DAT_TIMEOUT timeout,          \
		DAT_COUNT size, const DAT_PVOID data, DAT_QOS qos, DAT_CONNECT_FLAGS flags
#define CONNECT_ARGUMENTS ep, address, qualifier, timeout, size, data, qos, flags

/* IMPORT does the same for a function that the provider calls in another library. */
#define IMPORT(type, name, ...)                                                                              \
	static type my_##name(__VA_ARGS__);                                                                  \
	static type (*next_##name)(__VA_ARGS__);                                                             \
	ADD_HOOK(my_##name, .kind = HOOK_IMPORT, .next = (void **)&next_##name, .symbol = #name)             \
	static type my_##name(__VA_ARGS__)

/* ON_POST(post) { ... } may change a post before the provider sees it. */
#define ON_POST(argument)                                                                                    \
	static void on_post(struct post *);                                                                  \
	ADD_HOOK(on_post, .kind = HOOK_POST)                                                                 \
	static void on_post(struct post *argument)

/* ON_EVENT(got) { ... } may change an event before the consumer sees it. */
#define ON_EVENT(argument)                                                                                   \
	static void on_event(struct delivery *);                                                             \
	ADD_HOOK(on_event, .kind = HOOK_EVENT)                                                               \
	static void on_event(struct delivery *argument)

#define each_hook(hook, wanted)                                                                              \
	for (const struct hook *hook = hooks; hook; hook = hook->link)                                       \
		if (hook->kind == (wanted))
