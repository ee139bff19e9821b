#include "wrapper.h"

#include <sys/resource.h>

#define CALL_SYMBOL(name, version, class) {#name, version},
static struct {
	const char *name, *version;
} const symbols[] = {VERBS_CALLS(CALL_SYMBOL)};

static void *reals[CALL_COUNT];

void refuse(struct wrapped *call, int error)
{
	errno = call->refusal = error;
}

static bool is_rdmacm(enum call id)
{
	return symbols[id].name[0] == 'r';
}

/* Finds every function of the call's library at once. To look one up takes the loader's lock, and
 * dlclose holds that while a provider's destructor waits for its thread, which may be in its first call. */
static void resolve_library(enum call wanted)
{
	const char *soname = is_rdmacm(wanted) ? "librdmacm.so.1" : "libibverbs.so.1";

	for (enum call id = 0; id < sizeof(symbols) / sizeof(*symbols); id++)
		if (symbols[id].version && is_rdmacm(id) == is_rdmacm(wanted) && !LOAD(reals[id]))
			STORE(reals[id], next_in_library(symbols[id].name, symbols[id].version, soname));
}

void wrapped_enter(struct wrapped *call)
{
	activate();
	call->nested = self.depth++ > 0;
	point_enter(call->id, call->nested ? 0 : call->caller);
	if (!symbols[call->id].version || (call->real = LOAD(reals[call->id])))
		return;
	resolve_library(call->id);
	call->real = LOAD(reals[call->id]);
	if (!call->real)
		refuse(call, ENOSYS);
}

bool is_internal(const struct wrapped *call)
{
	return call->nested || role_of(locate(call->caller)) == ROLE_DEVICE;
}

bool admit(struct wrapped *call)
{
	if (call->nested || call->refusal)
		return !call->refusal;
	for (int i = 0; i < MAX_USES; i++) {
		if (object_is_dead(call->uses[i], call->id, call->caller)) {
			refuse(call, EINVAL);
			return false;
		}
	}
	call->refusal = fault_check(call->id, call->caller);
	return !call->refusal;
}

bool begin_destroy(struct wrapped *call)
{
	if (call->refusal)
		return false;
	call->destruction.object = call->uses[0];
	call->destruction.call = call->id;
	if (!destruction_begin(&call->destruction, locate(call->caller), !is_internal(call)))
		refuse(call, EINVAL);
	return !call->refusal;
}

bool admit_destroy(struct wrapped *call)
{
	if (begin_destroy(call) && !call->nested)
		call->refusal = fault_check(call->id, call->caller);
	return !call->refusal;
}

void report_trouble(const struct wrapped *call, struct incident incident)
{
	if (is_internal(call))
		return;
	struct frame by = locate(call->caller);
	LOCKED();

	incident.call = call->id;
	incident.at = site_locked(KIND_CONTEXT, by);
	report_locked(incident);
}

static bool is_idle_wait(enum call id, int error)
{
	bool waits =
		id == CALL_ibv_get_cq_event || id == CALL_ibv_get_async_event || id == CALL_rdma_get_cm_event;

	return waits && (error == EAGAIN || error == EINTR);
}

static void report_failure(const struct wrapped *call, int error)
{
	if (call->refusal || is_idle_wait(call->id, error))
		return;
	KEEP_ERRNO();
	struct rlimit memlock = {.rlim_cur = RLIM_INFINITY};

	getrlimit(RLIMIT_MEMLOCK, &memlock);
	report_trouble(call,
		       (struct incident){
			       .what = INCIDENT_FAILED_CALL,
			       .code = error,
			       .size = call->size,
			       .memlock = memlock.rlim_cur == RLIM_INFINITY ? UINT64_MAX : memlock.rlim_cur,
		       });
}

/* Some drivers return -1 and set errno where the manual promises an error number. */
static int error_of(int status)
{
	return status >= 0 ? status : errno ? errno : EIO;
}

int end_call(struct wrapped *call, int status)
{
	if (call->refusal)
		return call->refusal;
	if (status)
		report_failure(call, error_of(status));
	return status;
}

int end_errno(struct wrapped *call, int status)
{
	return call->refusal ? -1 : end_call(call, status);
}

int end_destroy(struct wrapped *call, int status)
{
	destruction_end(&call->destruction, call->refusal ? EIO : error_of(status));
	return end_call(call, status);
}

int end_destroy_errno(struct wrapped *call, int status)
{
	status = end_destroy(call, status);
	return call->refusal ? -1 : status;
}

void *end_create(struct wrapped *call, enum kind kind, void *handle)
{
	if (!handle)
		report_failure(call, errno);
	else if (is_internal(call))
		object_untracked(handle);
	else
		object_made((struct use){kind, handle}, locate(call->caller), call->uses);
	return handle;
}
