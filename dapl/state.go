package dapl

// #include "api.h"
import "C"

// EPState is the state of an endpoint (DAT_EP_STATE).
type EPState uint32

// The values of EPState.
const (
	StateUnconnected                EPState = C.DAT_EP_STATE_UNCONNECTED
	StateUnconfiguredUnconnected    EPState = C.DAT_EP_STATE_UNCONFIGURED_UNCONNECTED
	StateReserved                   EPState = C.DAT_EP_STATE_RESERVED
	StateUnconfiguredReserved       EPState = C.DAT_EP_STATE_UNCONFIGURED_RESERVED
	StatePassiveConnectionPending   EPState = C.DAT_EP_STATE_PASSIVE_CONNECTION_PENDING
	StateUnconfiguredPassive        EPState = C.DAT_EP_STATE_UNCONFIGURED_PASSIVE
	StateActiveConnectionPending    EPState = C.DAT_EP_STATE_ACTIVE_CONNECTION_PENDING
	StateTentativeConnectionPending EPState = C.DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING
	StateUnconfiguredTentative      EPState = C.DAT_EP_STATE_UNCONFIGURED_TENTATIVE
	StateConnected                  EPState = C.DAT_EP_STATE_CONNECTED
	StateDisconnectPending          EPState = C.DAT_EP_STATE_DISCONNECT_PENDING
	StateDisconnected               EPState = C.DAT_EP_STATE_DISCONNECTED
	StateCompletionPending          EPState = C.DAT_EP_STATE_COMPLETION_PENDING
	StateConnectedSinglePath        EPState = C.DAT_EP_STATE_CONNECTED_SINGLE_PATH
	StateConnectedMultiPath         EPState = C.DAT_EP_STATE_CONNECTED_MULTI_PATH
)

func (e EPState) String() string { return nameOf(e, C.dapl_go_ep_state_name(C.uint32_t(e))) }

// EVDState is a set of state bits of an event dispatcher (DAT_EVD_STATE).
type EVDState uint32

// The values of EVDState.
const (
	EVDEnabled         EVDState = C.DAT_EVD_STATE_ENABLED
	EVDDisabled        EVDState = C.DAT_EVD_STATE_DISABLED
	EVDWaitable        EVDState = C.DAT_EVD_STATE_WAITABLE
	EVDUnwaitable      EVDState = C.DAT_EVD_STATE_UNWAITABLE
	EVDConfigNotify    EVDState = C.DAT_EVD_STATE_CONFIG_NOTIFY
	EVDConfigSolicited EVDState = C.DAT_EVD_STATE_CONFIG_SOLICITED
	EVDConfigThreshold EVDState = C.DAT_EVD_STATE_CONFIG_THRESHOLD
)

// SRQState is the state of a shared receive queue (DAT_SRQ_STATE).
type SRQState uint32

// The values of SRQState.
const (
	SRQError       SRQState = C.DAT_SRQ_STATE_ERROR
	SRQOperational SRQState = C.DAT_SRQ_STATE_OPERATIONAL
	SRQShutdown    SRQState = C.DAT_SRQ_STATE_SHUTDOWN
)

func (s SRQState) String() string { return nameOf(s, C.dapl_go_srq_state_name(C.uint32_t(s))) }

// HandleType is the kind of object behind a handle (DAT_HANDLE_TYPE).
type HandleType uint32

// The values of HandleType.
const (
	TypeCR  HandleType = C.DAT_HANDLE_TYPE_CR
	TypeEP  HandleType = C.DAT_HANDLE_TYPE_EP
	TypeEVD HandleType = C.DAT_HANDLE_TYPE_EVD
	TypeIA  HandleType = C.DAT_HANDLE_TYPE_IA
	TypeLMR HandleType = C.DAT_HANDLE_TYPE_LMR
	TypePSP HandleType = C.DAT_HANDLE_TYPE_PSP
	TypePZ  HandleType = C.DAT_HANDLE_TYPE_PZ
	TypeRMR HandleType = C.DAT_HANDLE_TYPE_RMR
	TypeRSP HandleType = C.DAT_HANDLE_TYPE_RSP
	TypeCNO HandleType = C.DAT_HANDLE_TYPE_CNO
	TypeSRQ HandleType = C.DAT_HANDLE_TYPE_SRQ
	TypeCSP HandleType = C.DAT_HANDLE_TYPE_CSP
)

func (h HandleType) String() string { return nameOf(h, C.dapl_go_handle_type_name(C.uint32_t(h))) }
