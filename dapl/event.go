package dapl

// #include "api.h"
import "C"

import (
	"fmt"
	"unsafe"
)

// Event is a copy of a DAT_EVENT and of what it points to. Number tells which part is filled.
type Event struct {
	Number EventNumber
	EVD    Handle

	// DTO is for EventCompletion and EventIBCompletion.
	DTO DTOEvent
	// RMRBind is for EventRMRBind.
	RMRBind RMRBindEvent
	// Request is for EventRequest and EventUDRequest.
	Request RequestEvent
	// Connection is for EventEstablished to EventUnreachable, EventUDEstablished, EventUDReject and
	// EventUDError.
	Connection ConnectionEvent
	// Async is for the asynchronous events, and for numbers that DAT does not define.
	Async AsyncEvent
	// Software is the value of an EventSoftware.
	Software uintptr
	// Extension is filled too for EventIBCompletion and the UD events.
	Extension ExtensionEvent
}

// DTOEvent is the completion of a data transfer (DAT_DTO_COMPLETION_EVENT_DATA).
type DTOEvent struct {
	EP     Handle
	Cookie uint64
	Status Status
	// Length includes the GRHSize bytes ahead of a received datagram.
	Length     uint32
	Operation  Operation
	RMRContext uint32
}

// RMRBindEvent is the completion of RMR.Bind (DAT_RMR_BIND_COMPLETION_EVENT_DATA).
type RMRBindEvent struct {
	RMR    Handle
	Cookie uint64
	Status Status
}

// RequestEvent is the arrival of a connection request (DAT_CR_ARRIVAL_EVENT_DATA).
type RequestEvent struct {
	ServicePoint Handle
	LocalAddress Address
	Qualifier    uint64
	// CR awaits Accept or Reject.
	CR        *CR
	Truncated bool
}

// ConnectionEvent is a change in an endpoint's connection (DAT_CONNECTION_EVENT_DATA).
type ConnectionEvent struct {
	EP Handle
	// PrivateDataSize is what the provider reported. PrivateData is nil if that is no plausible
	// size, or came without a pointer.
	PrivateDataSize int
	PrivateData     []byte
}

// AsyncEvent is an error that belongs to no call (DAT_ASYNCH_ERROR_EVENT_DATA).
type AsyncEvent struct {
	Handle Handle
	Reason AsyncReason
}

// ExtensionEvent is the InfiniBand part of an event (DAT_IB_EXTENSION_EVENT_DATA). Providers leave
// the fields that do not apply to Type unset.
type ExtensionEvent struct {
	Type      ExtensionType
	Status    ExtensionStatus
	Immediate uint32
	// RemoteAH and CM come with EventUDEstablished.
	RemoteAH AddressHandle
	CM       CM
}

func (e Event) String() string {
	if e.Number == EventCompletion || e.Number == EventIBCompletion {
		return fmt.Sprintf("%v (%v, cookie %#x, %d bytes)", e.Number, e.DTO.Status, e.DTO.Cookie, e.DTO.Length)
	}
	return e.Number.String()
}

// rawEvent is room for a DAT_EVENT in which the collector sees no pointers.
type rawEvent [C.sizeof_DAT_EVENT / 8]C.uint64_t

// rawExtension is DAT_IB_EXTENSION_EVENT_DATA, whose anonymous union cgo cannot name.
type rawExtension struct {
	kind      ExtensionType
	status    ExtensionStatus
	immediate uint32
	remoteAH  AddressHandle
	cm        CM
}

// The Go mirrors of C structs must have their sizes.
var (
	_ [C.sizeof_DAT_IB_EXTENSION_EVENT_DATA]byte   = [unsafe.Sizeof(rawExtension{})]byte{}
	_ [C.sizeof_DAT_IB_ADDR_HANDLE]byte            = [unsafe.Sizeof(AddressHandle{})]byte{}
	_ [C.sizeof_DAT_DTO_COMPLETION_EVENT_DATA]byte = [unsafe.Sizeof(DTOEvent{})]byte{}
)

func (e *Event) decode(buffer *rawEvent, adapter *object) {
	raw := (*C.DAT_EVENT)(unsafe.Pointer(buffer))
	*e = Event{Number: EventNumber(raw.event_number), EVD: handleAt(&raw.evd_handle)}
	data := unsafe.Pointer(&raw.event_data)
	switch e.Number {
	case EventCompletion, EventIBCompletion:
		e.DTO = *(*DTOEvent)(data)
	case EventRMRBind:
		bind := (*C.DAT_RMR_BIND_COMPLETION_EVENT_DATA)(data)
		cookie := *(*uint64)(unsafe.Pointer(&bind.user_cookie))
		e.RMRBind = RMRBindEvent{handleAt(&bind.rmr_handle), cookie, Status(bind.status)}
	case EventRequest, EventUDRequest:
		arrival := (*C.DAT_CR_ARRIVAL_EVENT_DATA)(data)
		e.Request = RequestEvent{
			ServicePoint: handleAt(&arrival.sp_handle),
			LocalAddress: copyAddress(addressAt(handleAt(&arrival.local_ia_address_ptr))),
			Qualifier:    uint64(arrival.conn_qual),
			CR:           wrap[CR](C.handle(handleAt(&arrival.cr_handle)), adapter),
			Truncated:    arrival.truncate_flag != 0,
		}
	case EventEstablished, EventPeerRejected, EventNonPeerRejected, EventAcceptCompletionError, EventDisconnected,
		EventBroken, EventTimedOut, EventUnreachable, EventUDEstablished, EventUDReject, EventUDError:
		connection := (*C.DAT_CONNECTION_EVENT_DATA)(data)
		size := connection.private_data_size
		e.Connection = ConnectionEvent{EP: handleAt(&connection.ep_handle), PrivateDataSize: int(size)}
		if size > 0 {
			e.Connection.PrivateData = copyPrivateData(addressAt(handleAt(&connection.private_data)), size)
		}
	case EventSoftware:
		e.Software = *(*uintptr)(data)
	default:
		async := (*C.DAT_ASYNCH_ERROR_EVENT_DATA)(data)
		e.Async = AsyncEvent{handleAt(&async.dat_handle), AsyncReason(async.reason)}
	}
	if e.Number >= EventIBCompletion && e.Number <= EventUDError {
		x := (*rawExtension)(unsafe.Pointer(&raw.event_extension_data))
		e.Extension = ExtensionEvent{x.kind, x.status, x.immediate, x.remoteAH, x.cm}
	}
}

// addressAt turns an address in the provider's memory into a pointer. Going through an integer
// keeps the event, and so the poll path, off the heap.
func addressAt(address Handle) unsafe.Pointer { return pointerAt(&address) }
