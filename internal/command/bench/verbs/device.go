// Package verbs binds what a benchmark needs of libibverbs, librdmacm and libefa. It loads each when
// that is first needed, so the program starts without them.
//
// A Device owns what is made on it. Nothing here is safe for concurrent use.
package verbs

// #cgo CFLAGS: -Wall -Wextra -Wno-unused-parameter
// #cgo LDFLAGS: -ldl
// #include "srd.h"
import "C"

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"unsafe"
)

var loadIBVerbs, loadRDMACM, loadEFA = loader("libibverbs", func() *C.char { return C.verbs_go_load_ibverbs() }),
	loader("librdmacm", func() *C.char { return C.verbs_go_load_rdmacm() }),
	loader("libefa", func() *C.char { return C.verbs_go_load_efa() })

func loader(library string, load func() *C.char) func() error {
	return sync.OnceValue(func() error {
		cause := load()
		if cause == nil {
			return nil
		}
		defer C.free(unsafe.Pointer(cause))
		return fmt.Errorf("cannot load %s: %s", library, C.GoString(cause))
	})
}

// Library is the file that answers the verbs calls, once a device has been opened.
func Library() string { return C.GoString(C.verbs_go_library()) }

// failed is the error of a call that returned NULL or -1. A driver may leave errno at 0.
func failed(function string, errno error) error {
	return fmt.Errorf("%s: %w", function, cmp.Or(errno, error(syscall.EIO)))
}

// status is the error of a call that returns an errno.
func status(function string, result C.int) error {
	if result == 0 {
		return nil
	}
	return failed(function, syscall.Errno(max(result, -result)))
}

// Port names a port of a device.
type Port struct {
	Device string
	Number int
	// GID is the index of the source GID. If it is negative, one is chosen.
	GID int
}

// Attributes are what a device and its port say of themselves.
type Attributes struct {
	// MTU and Message are in bytes. Reads is how many reads and atomics a QP may have in flight, either way.
	MTU, Message, Region            int
	QPs, Depth, CQDepth, SRQ, Reads int
	Atomics, IWARP                  bool
}

// Address is where a port is found. Without a LID, or if Global is set, packets carry a GRH.
type Address struct {
	LID    uint16
	GID    netip.Addr
	Global bool
}

func (a Address) String() string {
	if a.Global {
		return "GID " + a.GID.String()
	}
	return fmt.Sprintf("LID %#x", a.LID)
}

// Device is one port of an open device, with a protection domain.
type Device struct {
	Port
	Attributes
	Address Address

	context *C.struct_ibv_context
	pd      *C.struct_ibv_pd
	undo    []func() error
}

// Open opens a port. With managed it takes librdmacm's context, which that library's connections need.
func Open(port Port, managed bool) (*Device, error) {
	d, find := &Device{Port: port}, (*Device).openOwn
	if managed {
		find = (*Device).borrow
	}
	err := loadIBVerbs()
	for _, step := range []func(*Device) error{find, (*Device).query, (*Device).chooseGID, (*Device).allocPD} {
		if err == nil {
			err = step(d)
		}
	}
	if err != nil {
		_ = d.Close() // The first error is the one to tell.
		return nil, fmt.Errorf("cannot open %s: %w", port.Device, err)
	}
	return d, nil
}

func nameOf(device *C.struct_ibv_device) string { return C.GoString(&device.name[0]) }

func (d *Device) openOwn() error {
	var count C.int
	list, errno := C.go_ibv_get_device_list(&count)
	if list == nil {
		return failed("ibv_get_device_list", errno)
	}
	defer C.go_ibv_free_device_list(list)
	for _, device := range unsafe.Slice(list, count) {
		if nameOf(device) != d.Device {
			continue
		}
		if d.context, errno = C.go_ibv_open_device(device); d.context == nil {
			return failed("ibv_open_device", errno)
		}
		d.own(func() error { return status("ibv_close_device", C.go_ibv_close_device(d.context)) })
		return nil
	}
	return syscall.ENODEV
}

func (d *Device) borrow() error {
	if err := loadRDMACM(); err != nil {
		return err
	}
	var count C.int
	list, errno := C.go_rdma_get_devices(&count)
	if list == nil {
		return failed("rdma_get_devices", errno)
	}
	d.own(func() error { C.go_rdma_free_devices(list); return nil })
	for _, context := range unsafe.Slice(list, count) {
		if nameOf(context.device) == d.Device {
			d.context = context
			return nil
		}
	}
	return syscall.ENODEV
}

// mostGIDs bounds the search of a GID table, which may be long and is filled from its start.
const mostGIDs = 64

func (d *Device) query() error {
	var device C.struct_ibv_device_attr
	var port C.struct_ibv_port_attr
	if err := cmp.Or(status("ibv_query_device", C.go_ibv_query_device(d.context, &device)),
		status("ibv_query_port", C.go_ibv_query_port(d.context, C.uint8_t(d.Number), &port))); err != nil {
		return err
	}
	d.Attributes = Attributes{
		MTU: 128 << port.active_mtu, Message: int(port.max_msg_sz), Region: int(min(device.max_mr_size, 1<<62)),
		QPs: int(device.max_qp), Depth: int(device.max_qp_wr), CQDepth: int(device.max_cqe),
		Reads:   int(min(device.max_qp_rd_atom, device.max_qp_init_rd_atom)),
		Atomics: device.atomic_cap != C.IBV_ATOMIC_NONE, IWARP: d.context.device.transport_type == C.IBV_TRANSPORT_IWARP,
	}
	if device.max_srq > 0 {
		d.SRQ = int(device.max_srq_wr)
	}
	d.Address = Address{LID: uint16(port.lid), Global: port.lid == 0 || d.GID >= 0}
	return nil
}

func (d *Device) gid(index int) (netip.Addr, bool) {
	var gid C.union_ibv_gid
	result := C.go_ibv_query_gid(d.context, C.uint8_t(d.Number), C.int(index), &gid)
	address := netip.AddrFrom16(gid)
	return address, result == 0 && !address.IsUnspecified()
}

// chooseGID prefers the first IPv4 address, which routers pass. A RoCE port lists it for version 1,
// if it has that, and then for version 2.
func (d *Device) chooseGID() error {
	if d.GID < 0 {
		d.GID = 0
		var first netip.Addr
		for index := 0; index < mostGIDs && d.Address.Global; index++ {
			if gid, found := d.gid(index); found && gid.Is4In6() && (!first.IsValid() || gid == first) {
				d.GID, first = index, gid
			}
		}
	}
	var found bool
	if d.Address.GID, found = d.gid(d.GID); !found && d.Address.Global && !d.IWARP {
		return fmt.Errorf("port %d has no GID at index %d; ibv_devinfo -v lists those that -x can name", d.Number, d.GID)
	}
	return nil
}

func (d *Device) allocPD() (errno error) {
	if d.pd, errno = C.go_ibv_alloc_pd(d.context); d.pd == nil {
		return failed("ibv_alloc_pd", errno)
	}
	d.own(func() error { return status("ibv_dealloc_pd", C.go_ibv_dealloc_pd(d.pd)) })
	return nil
}

func (d *Device) own(free func() error) { d.undo = append(d.undo, free) }

// Scope returns a function that frees what has been made since this call, last first.
func (d *Device) Scope() func() error {
	keep := len(d.undo)
	return func() error { return d.unwind(keep) }
}

// Close frees everything.
func (d *Device) Close() error { return d.unwind(0) }

func (d *Device) unwind(keep int) (first error) {
	for _, free := range slices.Backward(d.undo[keep:]) {
		first = cmp.Or(first, free())
	}
	d.undo = d.undo[:keep]
	return first
}

// Access is what a peer may do with memory. The device itself may always write to it.
type Access int

// The kinds of access.
const (
	Local   Access = C.IBV_ACCESS_LOCAL_WRITE
	Remote         = Local | C.IBV_ACCESS_REMOTE_WRITE | C.IBV_ACCESS_REMOTE_READ
	Atomics        = Remote | C.IBV_ACCESS_REMOTE_ATOMIC
)

// Region is registered memory.
type Region struct {
	Address, Size       uint64
	LocalKey, RemoteKey uint32
}

// Register registers memory that lies outside the Go heap.
func (d *Device) Register(memory []byte, access Access) (Region, error) {
	mr, errno := C.go_ibv_reg_mr(d.pd, unsafe.Pointer(unsafe.SliceData(memory)), C.size_t(len(memory)), C.int(access))
	if mr == nil {
		return Region{}, failed("ibv_reg_mr", errno)
	}
	d.own(func() error { return status("ibv_dereg_mr", C.go_ibv_dereg_mr(mr)) })
	return Region{uint64(uintptr(mr.addr)), uint64(mr.length), uint32(mr.lkey), uint32(mr.rkey)}, nil
}

// Alloc maps new memory and registers it.
func (d *Device) Alloc(size int, access Access) ([]byte, Region, error) {
	memory, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		return nil, Region{}, failed("mmap", err)
	}
	d.own(func() error { return syscall.Munmap(memory) })
	region, err := d.Register(memory, access)
	return memory, region, err
}
