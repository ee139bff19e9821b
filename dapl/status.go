package dapl

// #include "api.h"
import "C"

// Status is the outcome of a data transfer (DAT_DTO_COMPLETION_STATUS).
type Status uint32

// The values of Status.
const (
	StatusSuccess            Status = C.DAT_DTO_SUCCESS
	StatusFlushed            Status = C.DAT_DTO_ERR_FLUSHED
	StatusLocalLength        Status = C.DAT_DTO_ERR_LOCAL_LENGTH
	StatusLocalEP            Status = C.DAT_DTO_ERR_LOCAL_EP
	StatusLocalProtection    Status = C.DAT_DTO_ERR_LOCAL_PROTECTION
	StatusBadResponse        Status = C.DAT_DTO_ERR_BAD_RESPONSE
	StatusRemoteAccess       Status = C.DAT_DTO_ERR_REMOTE_ACCESS
	StatusRemoteResponder    Status = C.DAT_DTO_ERR_REMOTE_RESPONDER
	StatusTransport          Status = C.DAT_DTO_ERR_TRANSPORT
	StatusReceiverNotReady   Status = C.DAT_DTO_ERR_RECEIVER_NOT_READY
	StatusPartialPacket      Status = C.DAT_DTO_ERR_PARTIAL_PACKET
	StatusRMROperationFailed Status = C.DAT_RMR_OPERATION_FAILED
	StatusLocalMMError       Status = C.DAT_DTO_ERR_LOCAL_MM_ERROR
)

func (s Status) String() string { return nameOf(s, C.dapl_go_status_name(C.uint32_t(s))) }

// Operation is a kind of data transfer (DAT_DTOS and DAT_IB_DTOS).
type Operation uint32

// The values of Operation.
const (
	OpSend                  Operation = C.DAT_DTO_SEND
	OpRDMAWrite             Operation = C.DAT_DTO_RDMA_WRITE
	OpRDMARead              Operation = C.DAT_DTO_RDMA_READ
	OpReceive               Operation = C.DAT_DTO_RECEIVE
	OpReceiveWithInvalidate Operation = C.DAT_DTO_RECEIVE_WITH_INVALIDATE
	OpBindMW                Operation = C.DAT_DTO_BIND_MW
	OpLMRFMR                Operation = C.DAT_DTO_LMR_FMR
	OpLMRInvalidate         Operation = C.DAT_DTO_LMR_INVALIDATE
	OpRDMAWriteImmed        Operation = C.DAT_IB_DTO_RDMA_WRITE_IMMED
	OpRecvImmed             Operation = C.DAT_IB_DTO_RECV_IMMED
	OpFetchAdd              Operation = C.DAT_IB_DTO_FETCH_ADD
	OpCmpSwap               Operation = C.DAT_IB_DTO_CMP_SWAP
	OpRecvMsgImmed          Operation = C.DAT_IB_DTO_RECV_MSG_IMMED
	OpSendUD                Operation = C.DAT_IB_DTO_SEND_UD
	OpRecvUD                Operation = C.DAT_IB_DTO_RECV_UD
	OpRecvUDImmed           Operation = C.DAT_IB_DTO_RECV_UD_IMMED
)

func (o Operation) String() string { return nameOf(o, C.dapl_go_operation_name(C.uint32_t(o))) }
