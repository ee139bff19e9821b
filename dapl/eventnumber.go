package dapl

// #include "api.h"
import "C"

// EventNumber tells what happened (DAT_EVENT_NUMBER and DAT_IB_EVENT_NUMBER).
type EventNumber uint32

// The values of EventNumber.
const (
	EventCompletion                 EventNumber = C.DAT_DTO_COMPLETION_EVENT
	EventRMRBind                    EventNumber = C.DAT_RMR_BIND_COMPLETION_EVENT
	EventRequest                    EventNumber = C.DAT_CONNECTION_REQUEST_EVENT
	EventEstablished                EventNumber = C.DAT_CONNECTION_EVENT_ESTABLISHED
	EventPeerRejected               EventNumber = C.DAT_CONNECTION_EVENT_PEER_REJECTED
	EventNonPeerRejected            EventNumber = C.DAT_CONNECTION_EVENT_NON_PEER_REJECTED
	EventAcceptCompletionError      EventNumber = C.DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR
	EventDisconnected               EventNumber = C.DAT_CONNECTION_EVENT_DISCONNECTED
	EventBroken                     EventNumber = C.DAT_CONNECTION_EVENT_BROKEN
	EventTimedOut                   EventNumber = C.DAT_CONNECTION_EVENT_TIMED_OUT
	EventUnreachable                EventNumber = C.DAT_CONNECTION_EVENT_UNREACHABLE
	EventAsyncEVDOverflow           EventNumber = C.DAT_ASYNC_ERROR_EVD_OVERFLOW
	EventAsyncIACatastrophic        EventNumber = C.DAT_ASYNC_ERROR_IA_CATASTROPHIC
	EventAsyncEPBroken              EventNumber = C.DAT_ASYNC_ERROR_EP_BROKEN
	EventAsyncTimedOut              EventNumber = C.DAT_ASYNC_ERROR_TIMED_OUT
	EventAsyncProviderInternalError EventNumber = C.DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR
	EventHADownTo1                  EventNumber = C.DAT_HA_DOWN_TO_1
	EventHAUpToMultiPath            EventNumber = C.DAT_HA_UP_TO_MULTI_PATH
	EventSoftware                   EventNumber = C.DAT_SOFTWARE_EVENT
	EventExtension                  EventNumber = C.DAT_EXTENSION_EVENT
	EventIBCompletion               EventNumber = C.DAT_IB_DTO_EVENT
	EventUDRequest                  EventNumber = C.DAT_IB_UD_CONNECTION_REQUEST_EVENT
	EventUDEstablished              EventNumber = C.DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED
	EventUDReject                   EventNumber = C.DAT_IB_UD_CONNECTION_REJECT_EVENT
	EventUDError                    EventNumber = C.DAT_IB_UD_CONNECTION_ERROR_EVENT
)

func (e EventNumber) String() string { return nameOf(e, C.dapl_go_event_number_name(C.uint32_t(e))) }

// ExtensionType tells which IB extension an event belongs to (DAT_IB_EXT_TYPE).
type ExtensionType uint32

// The values of ExtensionType.
const (
	ExtFetchAndAdd        ExtensionType = C.DAT_IB_FETCH_AND_ADD
	ExtCmpAndSwap         ExtensionType = C.DAT_IB_CMP_AND_SWAP
	ExtRDMAWriteImmed     ExtensionType = C.DAT_IB_RDMA_WRITE_IMMED
	ExtRDMAWriteImmedData ExtensionType = C.DAT_IB_RDMA_WRITE_IMMED_DATA
	ExtRecvImmedData      ExtensionType = C.DAT_IB_RECV_IMMED_DATA
	ExtUDConnectRequest   ExtensionType = C.DAT_IB_UD_CONNECT_REQUEST
	ExtUDRemoteAH         ExtensionType = C.DAT_IB_UD_REMOTE_AH
	ExtUDPassiveRemoteAH  ExtensionType = C.DAT_IB_UD_PASSIVE_REMOTE_AH
	ExtUDSend             ExtensionType = C.DAT_IB_UD_SEND
	ExtUDRecv             ExtensionType = C.DAT_IB_UD_RECV
	ExtUDConnectReject    ExtensionType = C.DAT_IB_UD_CONNECT_REJECT
	ExtUDConnectError     ExtensionType = C.DAT_IB_UD_CONNECT_ERROR
)

func (e ExtensionType) String() string {
	return nameOf(e, C.dapl_go_extension_type_name(C.uint32_t(e)))
}

// ExtensionStatus is the outcome of an extended operation (DAT_IB_STATUS).
type ExtensionStatus uint32

// The values of ExtensionStatus.
const (
	ExtOpSuccess ExtensionStatus = C.DAT_OP_SUCCESS
	ExtOpErr     ExtensionStatus = C.DAT_IB_OP_ERR
)

func (e ExtensionStatus) String() string {
	return nameOf(e, C.dapl_go_extension_status_name(C.uint32_t(e)))
}

// AsyncReason details an asynchronous event. Its meaning depends on the type of the handle.
type AsyncReason int32

// The values of AsyncReason.
const (
	ReasonIACatastrophicError       AsyncReason = C.DAT_IA_CATASTROPHIC_ERROR
	ReasonIAOtherError              AsyncReason = C.DAT_IA_OTHER_ERROR
	ReasonEPTransferToError         AsyncReason = C.DAT_EP_TRANSFER_TO_ERROR
	ReasonEPOtherError              AsyncReason = C.DAT_EP_OTHER_ERROR
	ReasonSRQSoftHighWatermarkEvent AsyncReason = C.DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT
	ReasonEVDOverflowError          AsyncReason = C.DAT_EVD_OVERFLOW_ERROR
	ReasonEVDOtherError             AsyncReason = C.DAT_EVD_OTHER_ERROR
	ReasonSRQTransferToError        AsyncReason = C.DAT_SRQ_TRANSFER_TO_ERROR
	ReasonSRQOtherError             AsyncReason = C.DAT_SRQ_OTHER_ERROR
	ReasonSRQLowWatermarkEvent      AsyncReason = C.DAT_SRQ_LOW_WATERMARK_EVENT
)
