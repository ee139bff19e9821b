package softib

/*
#include <dlfcn.h>
#include <rdma/rdma_cma.h>
#include "c/quirks.h"

static struct sib_quirk_control *quirk_control(void) { return dlsym(RTLD_DEFAULT, SIB_QUIRKS_SYMBOL); }
static void raise_event(struct sib_quirk_control *c, int event) { c->raise(event); }
*/
import "C"

import (
	"errors"
	"syscall"
)

// Own steers this process's device, so that it behaves as some real one may. Each change holds from then on.
type Own struct{ control *C.struct_sib_quirk_control }

// OwnDevice fails outside the software fabric.
func OwnDevice() (Own, error) {
	if control := C.quirk_control(); control != nil {
		return Own{control}, nil
	}
	return Own{}, errors.New("the software fabric is not loaded in this process")
}

// SetSubnetPrefix changes the first half of the GID.
func (o Own) SetSubnetPrefix(prefix uint64) { o.control.quirks.subnet_prefix = C.uint64_t(prefix) }

// SetPorts gives the device that many ports. The further ones answer queries, and carry nothing.
func (o Own) SetPorts(n int) { o.control.quirks.further_ports = C.uint32_t(n - 1) }

// SetPortState has queries report that value of enum ibv_port_state. Traffic goes on.
func (o Own) SetPortState(state int) {
	o.control.quirks.port_state, o.control.quirks.has_port_state = C.uint32_t(state), true
}

// CallIWARP has the device call itself iWARP, and change nothing else.
func (o Own) CallIWARP() { o.control.quirks.iwarp = true }

// HideLinkLayer leaves the link layer unspecified, as old InfiniBand drivers do.
func (o Own) HideLinkLayer() { o.control.quirks.no_link_layer = true }

// KeepCompletions leaves the completions of a queue pair that is destroyed in their queue, as Soft-RoCE does.
func (o Own) KeepCompletions() { o.control.quirks.keeps_completions = true }

// Resolution is a step of rdmacm, and the event with which it may fail.
type Resolution struct{ resolved, failure C.uint32_t }

// The resolutions.
var (
	AddressError  = Resolution{C.RDMA_CM_EVENT_ADDR_RESOLVED, C.RDMA_CM_EVENT_ADDR_ERROR}
	RouteError    = Resolution{C.RDMA_CM_EVENT_ROUTE_RESOLVED, C.RDMA_CM_EVENT_ROUTE_ERROR}
	DeviceRemoval = Resolution{C.RDMA_CM_EVENT_ROUTE_RESOLVED, C.RDMA_CM_EVENT_DEVICE_REMOVAL}
)

// FailResolutions has the next n of that kind fail.
func (o Own) FailResolutions(kind Resolution, n int, errno syscall.Errno) {
	q := o.control.quirks
	q.resolved, q.failure, q.failures, q.status = kind.resolved, kind.failure, C.uint32_t(n), -C.int32_t(errno)
}

// Event is an asynchronous event of verbs.
type Event int

// Events of the device or its port.
const (
	DeviceFatal      Event = C.IBV_EVENT_DEVICE_FATAL
	LIDChange        Event = C.IBV_EVENT_LID_CHANGE
	ClientReregister Event = C.IBV_EVENT_CLIENT_REREGISTER
	GIDChange        Event = C.IBV_EVENT_GID_CHANGE
)

// Events of the oldest RC queue pair. An error also puts it in the error state.
const (
	QPFatal                  Event = C.IBV_EVENT_QP_FATAL
	QPRequestError           Event = C.IBV_EVENT_QP_REQ_ERR
	CommunicationEstablished Event = C.IBV_EVENT_COMM_EST
)

// Raise queues the event on each open context.
func (o Own) Raise(event Event) { C.raise_event(o.control, C.int(event)) }
