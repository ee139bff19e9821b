package device

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>

// The calls are looked up at run time, so that a preloaded device answers and the binary starts
// without libibverbs.
static struct {
	struct ibv_device **(*list)(int *);
	void (*free_list)(struct ibv_device **);
	struct ibv_context *(*open)(struct ibv_device *);
	int (*close)(struct ibv_context *);
	int (*query_device)(struct ibv_context *, struct ibv_device_attr *);
	int (*query_port)(struct ibv_context *, uint8_t, struct ibv_port_attr *);
} verbs;

static int verbs_load(void)
{
	if (!dlsym(RTLD_DEFAULT, "softib_version"))
		dlopen("libibverbs.so.1", RTLD_NOW | RTLD_GLOBAL);
	return (verbs.list = dlsym(RTLD_DEFAULT, "ibv_get_device_list")) &&
	       (verbs.free_list = dlsym(RTLD_DEFAULT, "ibv_free_device_list")) &&
	       (verbs.open = dlsym(RTLD_DEFAULT, "ibv_open_device")) &&
	       (verbs.close = dlsym(RTLD_DEFAULT, "ibv_close_device")) &&
	       (verbs.query_device = dlsym(RTLD_DEFAULT, "ibv_query_device")) &&
	       (verbs.query_port = dlsym(RTLD_DEFAULT, "ibv_query_port"));
}

static struct ibv_device **verbs_list(int *count) { return verbs.list(count); }
static void verbs_free_list(struct ibv_device **list) { verbs.free_list(list); }
static struct ibv_context *verbs_open(struct ibv_device *device) { return verbs.open(device); }
static void verbs_close(struct ibv_context *context) { verbs.close(context); }

static int verbs_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	return verbs.query_device(context, attr);
}

static int verbs_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr)
{
	return verbs.query_port(context, port, attr);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"unsafe"
)

// ErrNoVerbs means that libibverbs cannot be loaded.
var ErrNoVerbs = errors.New("libibverbs.so.1 cannot be loaded")

// The software fabric needs no libibverbs, and the ledger can keep a provider's threads safe only
// if that is unloaded together with the provider.
var load = sync.OnceValue(func() bool { return C.verbs_load() != 0 })

// List asks libibverbs for this host's devices. Call it in a worker: it loads device drivers.
// A kernel without RDMA support gives an empty list.
func List() (devices []Device, err error) {
	err = queryEach(func(device Device, _ *C.struct_ibv_device_attr, ports []C.struct_ibv_port_attr) {
		for i := range ports {
			device.Ports = append(device.Ports, portOf(i+1, &ports[i]))
		}
		devices = append(devices, device)
	})
	return devices, err
}

// ListAttributes is List, with every attribute.
func ListAttributes() (devices []Attributes, err error) {
	err = queryEach(func(device Device, attr *C.struct_ibv_device_attr, ports []C.struct_ibv_port_attr) {
		all := Attributes{Name: device.Name, Error: device.Error}
		if attr != nil {
			all.Device = fieldsOf(*attr)
			all.Device["fw_ver"] = C.GoString(&attr.fw_ver[0])
		}
		for _, port := range ports {
			all.Ports = append(all.Ports, fieldsOf(port))
		}
		devices = append(devices, all)
	})
	return devices, err
}

// queryEach hands over as much of each device as could be queried.
func queryEach(take func(Device, *C.struct_ibv_device_attr, []C.struct_ibv_port_attr)) error {
	if !load() {
		return ErrNoVerbs
	}
	var count C.int
	list, err := C.verbs_list(&count)
	if list == nil {
		if err == nil || errors.Is(err, syscall.ENOSYS) {
			return nil
		}
		return fmt.Errorf("ibv_get_device_list: %w", err)
	}
	defer C.verbs_free_list(list)
	for _, handle := range unsafe.Slice(list, count) {
		device := Device{Name: C.GoString(&handle.name[0]), IWARP: handle.transport_type == C.IBV_TRANSPORT_IWARP}
		attr, ports, err := query(handle)
		if err != nil {
			device.Error = err.Error()
		}
		take(device, attr, ports)
	}
	return nil
}

func query(handle *C.struct_ibv_device) (*C.struct_ibv_device_attr, []C.struct_ibv_port_attr, error) {
	context, err := C.verbs_open(handle)
	if context == nil {
		return nil, nil, fmt.Errorf("ibv_open_device: %w", err)
	}
	defer C.verbs_close(context)
	var attr C.struct_ibv_device_attr
	if status, err := C.verbs_query_device(context, &attr); status != 0 {
		return nil, nil, fmt.Errorf("ibv_query_device: %w", err)
	}
	ports := make([]C.struct_ibv_port_attr, attr.phys_port_cnt)
	for i := range ports {
		if status := C.verbs_query_port(context, C.uint8_t(i+1), &ports[i]); status != 0 {
			return &attr, ports[:i], fmt.Errorf("ibv_query_port %d: %w", i+1, syscall.Errno(status))
		}
	}
	return &attr, ports, nil
}

// physicalDisabled is the PortPhysicalState of a port that was switched off.
const physicalDisabled = 3

func portOf(number int, attr *C.struct_ibv_port_attr) Port {
	port := Port{Number: number, State: Down, LinkLayer: InfiniBand, LID: uint16(attr.lid)}
	if attr.active_mtu >= C.IBV_MTU_256 {
		port.MTU = 256 << (attr.active_mtu - C.IBV_MTU_256)
	}
	if attr.link_layer == C.IBV_LINK_LAYER_ETHERNET {
		port.LinkLayer = Ethernet
	}
	switch {
	case attr.state == C.IBV_PORT_ACTIVE, attr.state == C.IBV_PORT_ACTIVE_DEFER:
		port.State = Active
	case attr.state == C.IBV_PORT_ARMED:
		port.State = Armed
	case attr.state == C.IBV_PORT_INIT:
		port.State = Initializing
	case attr.phys_state == physicalDisabled:
		port.State = Disabled
	}
	return port
}
