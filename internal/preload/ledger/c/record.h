/* The record of one process. It is a shared mapping of a file, so it is complete however the
 * process ends. Its size is fixed: it counts by site, and the handles stay in private memory.
 * The Go side reads it through this header. */
#pragma once

#include <stdint.h>
#include <infiniband/verbs.h>

#include "calls.h"

#define LEDGER_MAGIC "DTXLEDGR"
#define LEDGER_VERSION 3
#define LEDGER_DIR_VARIABLE "DTESTX_LEDGER_DIR"
#define LEDGER_OUTER_VARIABLE "DTESTX_LEDGER_OUTER_DIR" /* that of an audit around this run */
#define LEDGER_FAULTS_VARIABLE "DTESTX_LEDGER_FAULTS"
#define LEDGER_THREAD_NAME "dat-provider"
#define LEDGER_RECORD_SUFFIX ".ledger"
#define LEDGER_ROLL_SUFFIX ".started"
#define LEDGER_LOST_SUFFIX ".lost" /* a record for which there was no room */

enum {
	MAX_MODULES = 256,
	MAX_SITES = 2048,
	MAX_INCIDENTS = 64,
	MAX_ALARMS = 16,
	MAX_FAULTS = 32,
	MAX_FRAMES = 32,
	MAX_STACKS = 96,
	MAX_NAMES = 8,
	NAME_SIZE = 72,
	MESSAGE_SIZE = 200,
	PATH_SIZE = 400,
	BUILD_ID_SIZE = 32,
};

/* In the order of harness.Resources. */
enum kind {
	KIND_AH,
	KIND_QP,
	KIND_CQ,
	KIND_SRQ,
	KIND_MR,
	KIND_PD,
	KIND_COMP_CHANNEL,
	KIND_CONTEXT,
	KIND_CM_ID,
	KIND_CM_CHANNEL,
	KIND_HEAP_BLOCK,
	KIND_HEAP_BYTE,
	KIND_DESCRIPTOR,
	KIND_THREAD,
	KIND_COUNT,
};

struct count {
	int64_t made, freed, live, peak;
};

enum role {
	ROLE_OTHER,
	ROLE_PROGRAM,
	ROLE_PROVIDER,
	ROLE_DEVICE, /* libibverbs, librdmacm or the software fabric */
};

/* Module 0 stands for an address in no library. */
struct module {
	uint64_t base, start, end;
	uint8_t role, loaded, build_id_size;
	uint8_t build_id[BUILD_ID_SIZE];
	char path[PATH_SIZE];
};

struct frame {
	uint64_t offset;
	uint32_t module;
	uint32_t outer; /* the offset of the call that seems to have led here, or 0 */
};

/* A place that makes or frees one kind of thing. Site 0 stands for none; the next KIND_COUNT
 * take what no longer fits. */
struct site {
	struct frame frame;
	uint16_t kind, activity;
	uint32_t size; /* of its latest heap block */
	int64_t live, live_bytes;
};

enum incident_type {
	INCIDENT_DOUBLE_DESTROY,
	INCIDENT_USE_AFTER_DESTROY,
	INCIDENT_DESTROY_IN_USE,
	INCIDENT_OUTLIVED_ENDPOINT,
	INCIDENT_LOCK_NOT_HELD,
	INCIDENT_LOCK_KEPT,
	INCIDENT_USE_AFTER_FREE,
	INCIDENT_DOUBLE_FREE,
	INCIDENT_OVERRUN,
	INCIDENT_STRAY_CLOSE,
	INCIDENT_FAILED_CALL,
	INCIDENT_INJECTED_FAILURE,
	INCIDENT_ERROR_COMPLETION,
	INCIDENT_ASYNC_EVENT,
	INCIDENT_CM_EVENT,
};

/* Incidents that agree up to `code` are counted together; the rest describes the first. */
struct incident {
	uint16_t what, kind, call;
	uint16_t at, made, freed; /* sites */
	int32_t code;
	int64_t count;
	uint64_t handle, size, memlock;
	int64_t detail;
};

struct incidents {
	uint32_t used;
	int64_t dropped;
	struct incident list[MAX_INCIDENTS];
};

/* A fault's target is an enum call, or one of these. */
#define POINT_ID(name) POINT_##name,
enum {
	TARGET_ANY = CALL_COUNT,
	TARGET_SETUP,
	TARGET_RELEASE,
	TARGET_SYSTEM,
	HOLD_POINTS(POINT_ID) TARGET_COUNT
};

enum action {
	ACTION_FAIL,
	ACTION_HOLD_BEFORE,
	ACTION_HOLD_AFTER,
};

struct fault {
	uint16_t target, action, armed, keep_errno;
	uint16_t hit, at; /* the call that was failed or held, and its site */
	/* Unless these are 0, only calls during this activity, and on this thread, count. */
	uint16_t activity;
	int32_t thread;
	int32_t hit_thread;
	uint32_t serial; /* tells apart the faults that have had one slot */
	int32_t error;
	int64_t nth, seen, fired;
};

struct stack {
	uint32_t complete, thread, activity, depth;
	struct frame frames[MAX_FRAMES];
};

enum sanitizer {
	SANITIZER_UNDEFINED,
	SANITIZER_ADDRESS,
};

/* A sanitizer's report. */
struct alarm {
	uint16_t sanitizer, made; /* the site of the heap block at `address` */
	uint32_t line;
	uint64_t address;
	char kind[NAME_SIZE], file[NAME_SIZE], message[MESSAGE_SIZE];
	struct stack stack;
};

struct totals {
	struct count counts[KIND_COUNT];
	int64_t deferred_ahs, misuses;
};

struct names {
	uint32_t used;
	char list[MAX_NAMES][NAME_SIZE];
};

struct record {
	char magic[8];
	uint32_t version, size;
	int32_t pid, stack_signal;
	uint32_t exited;
	uint32_t incomplete; /* a table was full or memory ran out, so something went untracked */
	int32_t crash_signal;
	int32_t shortage; /* the errno with which the host last refused a descriptor, a thread or a port */
	uint64_t crash_address;
	int64_t ias_opened, ias_open; /* an open in progress counts as open */
	/* The DAT objects that may each hold one verbs object of a kind. Calls in progress count. */
	int64_t owners[KIND_COUNT];
	int64_t allocating_calls[ACTIVITY_COUNT]; /* DAT calls in which the provider took any heap */
	uint32_t modules_used, sites_used, faults_used, stacks_used, alarms_used;
	char host[NAME_SIZE], program[NAME_SIZE];
	struct totals totals;
	struct names providers, devices;
	struct fault faults[MAX_FAULTS];
	struct incidents misuses, troubles;
	struct stack crash;
	struct alarm alarms[MAX_ALARMS];
	struct site sites[MAX_SITES];
	struct module modules[MAX_MODULES];
	struct stack stacks[MAX_STACKS];
};

struct qp_request {
	struct ibv_qp_cap cap;
	struct ibv_qp_attr attr;
};

/* What passed between the provider and the device. It is for the process itself, and not stored. */
struct attributes {
	uint32_t device_queried, port_queried;
	struct ibv_device_attr device;
	struct ibv_port_attr port;
	struct qp_request rc, ud;
	struct ibv_ah_attr ah;
	uint32_t send_flags, mr_access;
	uint32_t datagram_qpn; /* of the latest datagram endpoint */
	int32_t ud_send_cqe, ud_recv_cqe, address_timeout, route_timeout, tos;
	int32_t backlog, flow_control[2]; /* of a connect, and of an accept */
	uint8_t reject_start[4];
	struct ibv_sge receive[2]; /* the start of the latest list that a connected QP was given */
	uint64_t mr_length, solicited_datagrams;
};

/* What a process may ask of its own ledger, exported under this name. */
#define LEDGER_CONTROL_SYMBOL "dtestx_ledger_control"
struct control {
	uint32_t version, size;
	void (*snapshot)(struct totals *totals, struct attributes *attributes);
	void (*copy)(struct record *record);
	/* Returns the fault's slot, or -1 if all are armed, and sets its serial. */
	int (*arm)(struct fault *fault);
	/* Blocks until a hold holds a thread, and returns that; or until it is disarmed, and returns 0. */
	int (*await_hold)(int slot, uint32_t serial);
	void (*inspect)(int slot, int disarm, struct fault *fault);
	void (*finish)(void);
};
