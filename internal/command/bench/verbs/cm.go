package verbs

/*
#include <poll.h>
#include <string.h>
#include "transfer.h"

// What Go needs of an event, copied before it is acknowledged.
struct cm_event {
	struct rdma_cm_id *id;
	enum rdma_cm_event_type kind;
	int status;
	uint64_t word;
	struct rdma_ud_param ud;
};

// Returns 1 with an event, 0 if none came within ms, or -1.
static int next_event(struct rdma_event_channel *channel, int ms, struct cm_event *copy)
{
	struct rdma_cm_event *event;

	if (poll(&(struct pollfd){.fd = channel->fd, .events = POLLIN}, 1, ms) <= 0)
		return 0;
	if (go_rdma_get_cm_event(channel, &event))
		return errno == EINTR || errno == EAGAIN ? 0 : -1;
	*copy = (struct cm_event){.id = event->id, .kind = event->event, .status = event->status, .ud = event->param.ud};
	if (copy->ud.private_data && copy->ud.private_data_len >= sizeof(copy->word))
		memcpy(&copy->word, copy->ud.private_data, sizeof(copy->word));
	copy->ud.private_data = NULL;
	return go_rdma_ack_cm_event(event) ? -1 : 1;
}

static int shake(struct rdma_cm_id *id, struct rdma_conn_param param, uint64_t word, bool accepts)
{
	param.private_data = &word;
	param.private_data_len = sizeof(word);
	return accepts ? go_rdma_accept(id, &param) : go_rdma_connect(id, &param);
}
*/
import "C"

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"
	"syscall"
	"time"
	"unsafe"
)

const (
	resolveMilliseconds = 2000
	backlog             = 1024
)

// Manager makes connections through librdmacm. Its device must have been opened as managed.
type Manager struct {
	local   netip.Addr
	device  *Device
	channel *C.struct_rdma_event_channel
}

// Manage takes the first of the candidates that is an address of this device and port.
func (d *Device) Manage(candidates []netip.Addr) (*Manager, error) {
	for _, address := range candidates {
		if port, err := PortOf(address); err == nil && port.Device == d.Device && port.Number == d.Number {
			return d.manage(address)
		}
	}
	return nil, fmt.Errorf("port %d of %s has no IP address, which the RDMA connection manager needs: "+
		"give its interface one, or name another device with -d", d.Number, d.Device)
}

func (d *Device) manage(local netip.Addr) (*Manager, error) {
	channel, errno := C.go_rdma_create_event_channel()
	if channel == nil {
		return nil, failed("rdma_create_event_channel", errno)
	}
	d.own(func() error { C.go_rdma_destroy_event_channel(channel); return nil })
	return &Manager{local: local, device: d, channel: channel}, nil
}

// PortOf asks librdmacm which port has an address of this host.
func PortOf(address netip.Addr) (port Port, err error) {
	if err := cmp.Or(loadIBVerbs(), loadRDMACM()); err != nil {
		return port, err
	}
	var owner Device
	defer func() { err = cmp.Or(err, owner.Close()) }()
	m, err := owner.manage(address)
	if err != nil {
		return port, err
	}
	id, err := m.bind(RC)
	if err != nil || id.verbs == nil {
		return port, fmt.Errorf("%v is no address of an RDMA device: %w", address, cmp.Or(err, error(syscall.ENODEV)))
	}
	return Port{Device: nameOf(id.verbs.device), Number: int(id.port_num), GID: -1}, nil
}

func sockaddr(address netip.AddrPort) *C.struct_sockaddr {
	raw := new([C.sizeof_struct_sockaddr_storage / 8]uint64)
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(raw)), C.sizeof_struct_sockaddr_storage)
	family, at := uint16(syscall.AF_INET), 4
	if address.Addr().Is6() {
		family, at = syscall.AF_INET6, 8
	}
	binary.NativeEndian.PutUint16(bytes, family)
	binary.BigEndian.PutUint16(bytes[2:], address.Port())
	copy(bytes[at:], address.Addr().AsSlice())
	return (*C.struct_sockaddr)(unsafe.Pointer(raw))
}

// called is the error of a call that returns -1 and sets errno.
func called(function string, result C.int, errno error) error {
	if result == 0 {
		return nil
	}
	return failed(function, errno)
}

func (m *Manager) ownID(id *C.struct_rdma_cm_id) {
	m.device.own(func() error {
		if id.qp != nil {
			C.go_rdma_destroy_qp(id)
		}
		result, errno := C.go_rdma_destroy_id(id)
		return called("rdma_destroy_id", result, errno)
	})
}

func (m *Manager) newID(t Type) (id *C.struct_rdma_cm_id, err error) {
	space := uint32(C.RDMA_PS_TCP)
	if t == UD {
		space = C.RDMA_PS_UDP
	}
	if result, errno := C.go_rdma_create_id(m.channel, &id, nil, space); result != 0 {
		return nil, failed("rdma_create_id", errno)
	}
	m.ownID(id)
	return id, nil
}

func (m *Manager) bind(t Type) (*C.struct_rdma_cm_id, error) {
	id, err := m.newID(t)
	if err != nil {
		return nil, err
	}
	result, errno := C.go_rdma_bind_addr(id, sockaddr(netip.AddrPortFrom(m.local, 0)))
	return id, called("rdma_bind_addr", result, errno)
}

// setOption leaves the option alone if value is 0.
func setOption(id *C.struct_rdma_cm_id, name C.int, value int) error {
	if value == 0 {
		return nil
	}
	result, errno := C.go_rdma_set_option(id, C.RDMA_OPTION_ID, name, unsafe.Pointer(new(uint8(value))), 1)
	return called("rdma_set_option", result, errno)
}

// Listen listens for RC or UD requests on a free port. The connections inherit tos.
func (m *Manager) Listen(t Type, tos int) (netip.AddrPort, error) {
	id, err := m.bind(t)
	if err == nil {
		err = setOption(id, C.RDMA_OPTION_ID_TOS, tos)
	}
	if err != nil {
		return netip.AddrPort{}, err
	}
	result, errno := C.go_rdma_listen(id, backlog)
	port := binary.BigEndian.Uint16(binary.NativeEndian.AppendUint16(nil, uint16(C.go_rdma_get_src_port(id))))
	return netip.AddrPortFrom(m.local, port), called("rdma_listen", result, errno)
}

func (m *Manager) next(ctx context.Context) (event C.struct_cm_event, err error) {
	for ctx.Err() == nil {
		if result, errno := C.next_event(m.channel, sliceMilliseconds, &event); result < 0 {
			return event, failed("rdma_get_cm_event", errno)
		} else if result > 0 {
			return event, nil
		}
	}
	return event, context.Cause(ctx)
}

func unexpected(event C.struct_cm_event) error {
	return fmt.Errorf("got %s with status %d while connecting", C.GoString(C.go_rdma_event_str(event.kind)), event.status)
}

// Batch pairs each of a side's QPs with the peer's of the same index, which travels as private data.
type Batch struct {
	// Configs are all for RC or all for UD.
	Configs []Config
	// QPs has a place for each. An RC one is made as it connects; a UD one must be there, and Dial aims it.
	QPs []*QP
	// Window is how many may be unanswered.
	Window int
	// Progress is called at each event, and Took with the time of each that Dial completes.
	Progress func()
	Took     func(time.Duration)
}

// wordOf is the private data for an index: that and its complement, in network order.
func wordOf(index int) C.uint64_t {
	bytes := binary.BigEndian.AppendUint64(nil, uint64(index)<<32|uint64(^uint32(index)))
	return C.uint64_t(binary.NativeEndian.Uint64(bytes))
}

func indexIn(word C.uint64_t) int {
	return int(binary.BigEndian.Uint32(binary.NativeEndian.AppendUint64(nil, uint64(word))))
}

// shake gives an id its QP, and connects or accepts.
func (m *Manager) shake(b Batch, index int, id *C.struct_rdma_cm_id, accepts bool) error {
	config := b.Configs[index]
	if id.verbs != m.device.context {
		return fmt.Errorf("the route to the peer does not pass through %s", m.device.Device)
	}
	if config.Type == RC {
		if err := setOption(id, C.RDMA_OPTION_ID_ACK_TIMEOUT, config.Timeout); err != nil {
			return err
		}
		q, attr := m.device.newQP(config)
		if result, errno := C.go_rdma_create_qp(id, m.device.pd, &attr); result != 0 {
			return failed("rdma_create_qp", errno)
		}
		q.sender.qp, q.inbound, b.QPs[index] = id.qp, id.qp, q
	}
	result, errno := C.shake(id, C.struct_rdma_conn_param{
		responder_resources: C.uint8_t(config.Reads), initiator_depth: C.uint8_t(config.Reads),
		retry_count: C.uint8_t(config.Retries), rnr_retry_count: rnrForever, qp_num: b.QPs[index].inbound.qp_num,
	}, wordOf(index), C.bool(accepts))
	return called("rdma_connect or rdma_accept", result, errno)
}

// Dial takes each of a batch from the look-up of the address to its established event.
func (m *Manager) Dial(ctx context.Context, to netip.AddrPort, b Batch) error {
	indexes, began := map[*C.struct_rdma_cm_id]int{}, make([]time.Time, len(b.QPs))
	for established := 0; established < len(b.QPs); b.Progress() {
		for index := len(indexes); index < min(len(b.QPs), established+b.Window); index++ {
			began[index] = time.Now()
			id, err := m.resolve(b.Configs[index], to)
			if err != nil {
				return err
			}
			indexes[id] = index
		}
		event, err := m.next(ctx)
		switch index, ours := indexes[event.id]; {
		case err != nil:
		case ours && event.kind == C.RDMA_CM_EVENT_ADDR_RESOLVED:
			result, errno := C.go_rdma_resolve_route(event.id, resolveMilliseconds)
			err = called("rdma_resolve_route", result, errno)
		case ours && event.kind == C.RDMA_CM_EVENT_ROUTE_RESOLVED:
			err = m.shake(b, index, event.id, false)
		case !ours || event.kind != C.RDMA_CM_EVENT_ESTABLISHED:
			err = unexpected(event)
		case event.word != wordOf(index):
			err = fmt.Errorf("the private data of reply %d is %#x, expected %#x", index, event.word, wordOf(index))
		default:
			if b.Configs[index].Type == UD {
				err = b.QPs[index].aim(event.ud.ah_attr, uint32(event.ud.qp_num), uint32(event.ud.qkey))
			}
			established++
			b.Took(time.Since(began[index]))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *Manager) resolve(config Config, to netip.AddrPort) (*C.struct_rdma_cm_id, error) {
	id, err := m.newID(config.Type)
	if err == nil {
		err = setOption(id, C.RDMA_OPTION_ID_TOS, config.TOS)
	}
	if err != nil {
		return nil, err
	}
	result, errno := C.go_rdma_resolve_addr(id, sockaddr(netip.AddrPortFrom(m.local, 0)), sockaddr(to),
		resolveMilliseconds)
	return id, called("rdma_resolve_addr", result, errno)
}

// Accept answers the peer's Dial. A UD request is done with once it has been answered.
func (m *Manager) Accept(ctx context.Context, b Batch) error {
	seen := make([]bool, len(b.QPs))
	for established := 0; established < len(b.QPs); b.Progress() {
		event, err := m.next(ctx)
		if err == nil && event.kind == C.RDMA_CM_EVENT_CONNECT_REQUEST {
			m.ownID(event.id)
		}
		switch index := indexIn(event.word); {
		case err != nil:
		case event.kind == C.RDMA_CM_EVENT_ESTABLISHED:
			established++
		case event.kind != C.RDMA_CM_EVENT_CONNECT_REQUEST:
			err = unexpected(event)
		case event.word != wordOf(index) || index >= len(seen) || seen[index]:
			err = fmt.Errorf("the private data of a request is %#x, which names none of the endpoints that are left", event.word)
		default:
			seen[index], err = true, m.shake(b, index, event.id, true)
			if b.Configs[index].Type == UD {
				established++
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
