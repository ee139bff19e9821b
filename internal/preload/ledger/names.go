package ledger

/*
#include "c/record.h"

#define CALL_NAME(name, version, class) #name " "
#define ACTIVITY_NAME(name) #name " "
static const char *call_names(void) { return VERBS_CALLS(CALL_NAME); }
static const char *point_names(void) { return HOLD_POINTS(ACTIVITY_NAME); }
static const char *dat_names(void) { return DAT_PLAIN_CALLS(ACTIVITY_NAME) DAT_SPECIAL_CALLS(ACTIVITY_NAME); }
*/
import "C"

import (
	"fmt"
	"slices"
	"strings"
)

// What a thread may be doing, other than a DAT call.
const (
	InApplication    = "the application"
	InProviderThread = "a provider thread"
)

// ProviderThreadName is what the ledger calls a provider's threads, in /proc and in debuggers.
const ProviderThreadName = C.LEDGER_THREAD_NAME

// These are indexed by the enumerations of the C side.
var (
	targetNames   = append(strings.Fields(C.GoString(C.call_names())), AnyCall, AnySetup, AnyRelease, AnySystem)
	pointNames    = append(slices.Clone(targetNames), strings.Fields(C.GoString(C.point_names()))...)
	activityNames = append([]string{InApplication, InProviderThread}, strings.Fields(C.GoString(C.dat_names()))...)

	incidentTypes = []IncidentType{DoubleDestroy, UseAfterDestroy, DestroyInUse, OutlivedEndpoint,
		LockNotHeld, LockKept, UseAfterFree, DoubleFree, Overrun, StrayClose,
		FailedCall, InjectedFailure, ErrorCompletion, AsyncEvent, CMEvent}
)

// These follow enum ibv_wc_status, enum ibv_event_type and enum rdma_cm_event_type.
var (
	completionNames = prefixed("IBV_WC_", `SUCCESS LOC_LEN_ERR LOC_QP_OP_ERR LOC_EEC_OP_ERR LOC_PROT_ERR WR_FLUSH_ERR
		MW_BIND_ERR BAD_RESP_ERR LOC_ACCESS_ERR REM_INV_REQ_ERR REM_ACCESS_ERR REM_OP_ERR RETRY_EXC_ERR
		RNR_RETRY_EXC_ERR LOC_RDD_VIOL_ERR REM_INV_RD_REQ_ERR REM_ABORT_ERR INV_EECN_ERR INV_EEC_STATE_ERR
		FATAL_ERR RESP_TIMEOUT_ERR GENERAL_ERR TM_ERR TM_RNDV_INCOMPLETE`)
	asyncEventNames = prefixed("IBV_EVENT_", `CQ_ERR QP_FATAL QP_REQ_ERR QP_ACCESS_ERR COMM_EST SQ_DRAINED PATH_MIG
		PATH_MIG_ERR DEVICE_FATAL PORT_ACTIVE PORT_ERR LID_CHANGE PKEY_CHANGE SM_CHANGE SRQ_ERR SRQ_LIMIT_REACHED
		QP_LAST_WQE_REACHED CLIENT_REREGISTER GID_CHANGE WQ_FATAL`)
	cmEventNames = prefixed("RDMA_CM_EVENT_", `ADDR_RESOLVED ADDR_ERROR ROUTE_RESOLVED ROUTE_ERROR CONNECT_REQUEST
		CONNECT_RESPONSE CONNECT_ERROR UNREACHABLE REJECTED ESTABLISHED DISCONNECTED DEVICE_REMOVAL MULTICAST_JOIN
		MULTICAST_ERROR ADDR_CHANGE TIMEWAIT_EXIT`)
)

func prefixed(prefix, words string) []string {
	names := strings.Fields(words)
	for i := range names {
		names[i] = prefix + names[i]
	}
	return names
}

// nameAt tolerates any index: a record lives in the memory of a process that may scribble on it.
func nameAt[Name ~string](names []Name, index int) Name {
	if index < 0 || index >= len(names) {
		return Name(fmt.Sprintf("unknown(%d)", index))
	}
	return names[index]
}
