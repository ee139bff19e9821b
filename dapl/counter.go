package dapl

// #include "api.h"
import "C"

// Counter indexes the counters of an adapter, an endpoint or an event dispatcher.
type Counter int32

// Some counters, and for each kind of object the index that selects all of its counters.
const (
	CounterIAPZCreate          Counter = C.DCNT_IA_PZ_CREATE
	CounterIAPZFree            Counter = C.DCNT_IA_PZ_FREE
	CounterIALMRCreate         Counter = C.DCNT_IA_LMR_CREATE
	CounterIALMRFree           Counter = C.DCNT_IA_LMR_FREE
	CounterIARMRCreate         Counter = C.DCNT_IA_RMR_CREATE
	CounterIARMRFree           Counter = C.DCNT_IA_RMR_FREE
	CounterIAPSPCreate         Counter = C.DCNT_IA_PSP_CREATE
	CounterIAPSPCreateAny      Counter = C.DCNT_IA_PSP_CREATE_ANY
	CounterIAPSPFree           Counter = C.DCNT_IA_PSP_FREE
	CounterIARSPCreate         Counter = C.DCNT_IA_RSP_CREATE
	CounterIARSPFree           Counter = C.DCNT_IA_RSP_FREE
	CounterIAEVDCreate         Counter = C.DCNT_IA_EVD_CREATE
	CounterIAEVDFree           Counter = C.DCNT_IA_EVD_FREE
	CounterIAEPCreate          Counter = C.DCNT_IA_EP_CREATE
	CounterIAEPFree            Counter = C.DCNT_IA_EP_FREE
	CounterIASRQCreate         Counter = C.DCNT_IA_SRQ_CREATE
	CounterIASRQFree           Counter = C.DCNT_IA_SRQ_FREE
	CounterIASpCR              Counter = C.DCNT_IA_SP_CR
	CounterIASpCRAccepted      Counter = C.DCNT_IA_SP_CR_ACCEPTED
	CounterIASpCRRejected      Counter = C.DCNT_IA_SP_CR_REJECTED
	CounterIAAll               Counter = C.DCNT_IA_ALL_COUNTERS
	CounterEPConnect           Counter = C.DCNT_EP_CONNECT
	CounterEPDisconnect        Counter = C.DCNT_EP_DISCONNECT
	CounterEPPostSend          Counter = C.DCNT_EP_POST_SEND
	CounterEPPostSendData      Counter = C.DCNT_EP_POST_SEND_DATA
	CounterEPPostSendUD        Counter = C.DCNT_EP_POST_SEND_UD
	CounterEPPostSendUDData    Counter = C.DCNT_EP_POST_SEND_UD_DATA
	CounterEPPostRecv          Counter = C.DCNT_EP_POST_RECV
	CounterEPPostRecvData      Counter = C.DCNT_EP_POST_RECV_DATA
	CounterEPPostWrite         Counter = C.DCNT_EP_POST_WRITE
	CounterEPPostWriteData     Counter = C.DCNT_EP_POST_WRITE_DATA
	CounterEPPostWriteImm      Counter = C.DCNT_EP_POST_WRITE_IMM
	CounterEPPostWriteImmData  Counter = C.DCNT_EP_POST_WRITE_IMM_DATA
	CounterEPPostRead          Counter = C.DCNT_EP_POST_READ
	CounterEPPostReadData      Counter = C.DCNT_EP_POST_READ_DATA
	CounterEPPostCmpSwap       Counter = C.DCNT_EP_POST_CMP_SWAP
	CounterEPPostFetchAdd      Counter = C.DCNT_EP_POST_FETCH_ADD
	CounterEPRecv              Counter = C.DCNT_EP_RECV
	CounterEPRecvData          Counter = C.DCNT_EP_RECV_DATA
	CounterEPRecvUD            Counter = C.DCNT_EP_RECV_UD
	CounterEPRecvUDData        Counter = C.DCNT_EP_RECV_UD_DATA
	CounterEPRecvImm           Counter = C.DCNT_EP_RECV_IMM
	CounterEPRecvImmData       Counter = C.DCNT_EP_RECV_IMM_DATA
	CounterEPRecvRDMAImm       Counter = C.DCNT_EP_RECV_RDMA_IMM
	CounterEPRecvRDMAImmData   Counter = C.DCNT_EP_RECV_RDMA_IMM_DATA
	CounterEPAll               Counter = C.DCNT_EP_ALL_COUNTERS
	CounterEVDWait             Counter = C.DCNT_EVD_WAIT
	CounterEVDWaitBlocked      Counter = C.DCNT_EVD_WAIT_BLOCKED
	CounterEVDWaitNotify       Counter = C.DCNT_EVD_WAIT_NOTIFY
	CounterEVDDequeue          Counter = C.DCNT_EVD_DEQUEUE
	CounterEVDDequeueFound     Counter = C.DCNT_EVD_DEQUEUE_FOUND
	CounterEVDDequeueNotFound  Counter = C.DCNT_EVD_DEQUEUE_NOT_FOUND
	CounterEVDDequeuePoll      Counter = C.DCNT_EVD_DEQUEUE_POLL
	CounterEVDDequeuePollFound Counter = C.DCNT_EVD_DEQUEUE_POLL_FOUND
	CounterEVDConnCallback     Counter = C.DCNT_EVD_CONN_CALLBACK
	CounterEVDDTOCallback      Counter = C.DCNT_EVD_DTO_CALLBACK
	CounterEVDAll              Counter = C.DCNT_EVD_ALL_COUNTERS
)

// CounterGroup is a set of adapter counters that start and stop together (DAT_IA_COUNTER_TYPE).
type CounterGroup uint32

// The values of CounterGroup.
const (
	CountersCM   CounterGroup = C.DCNT_IA_CM
	CountersLnk  CounterGroup = C.DCNT_IA_LNK
	CountersDiag CounterGroup = C.DCNT_IA_DIAG
)
