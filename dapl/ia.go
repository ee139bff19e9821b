package dapl

// #include "api.h"
// static DAT_RETURN ia_open(char *name, DAT_COUNT length, handle *evd, handle *ia,
// 	uint32_t major, uint32_t minor, _Bool safe)
// { return DAT.ia_openv(name, length, HP(evd), HP(ia), major, minor, safe ? DAT_TRUE : DAT_FALSE); }
// static DAT_RETURN ia_close(handle ia, DAT_CLOSE_FLAGS flags) { return DAT.ia_close(H(ia), flags); }
// static DAT_RETURN ia_query(handle ia, handle *evd, uint64_t ia_mask, DAT_IA_ATTR *attr,
// 	uint64_t mask, DAT_PROVIDER_ATTR *provider)
// { return DAT.ia_query(H(ia), HP(evd), ia_mask, attr, mask, provider); }
import "C"

import (
	"fmt"
	"strings"
	"sync"

	"github.com/daplharness/dtestx/internal/base/loadhook"
)

// IA is an open interface adapter.
type IA struct {
	object
	async *EVD
}

// OpenOptions are the arguments of dat_ia_openv.
type OpenOptions struct {
	// AsyncQueueLength is the least length of the asynchronous event dispatcher.
	AsyncQueueLength int
	// AsyncEVD is zero to have a dispatcher created. See also AsyncEVDExists.
	AsyncEVD Handle
	// Version and ThreadSafe must match the registry entry exactly.
	Version    Version
	ThreadSafe bool
}

// AsyncEVDExists tells the provider that an earlier open of the adapter has the asynchronous
// dispatcher (DAT_EVD_ASYNC_EXISTS).
const AsyncEVDExists Handle = 1

// DefaultOpenOptions returns what Open uses: the version and thread safety of the C headers.
func DefaultOpenOptions() OpenOptions {
	return OpenOptions{
		AsyncQueueLength: 64,
		Version:          Version{C.DAT_VERSION_MAJOR, C.DAT_VERSION_MINOR},
		ThreadSafe:       C.DAT_THREADSAFE != 0,
	}
}

// Open opens the adapter with this name in dat.conf (dat_ia_open).
func Open(name string) (*IA, error) { return OpenWith(name, DefaultOpenOptions()) }

// OpenWith is Open with every argument (dat_ia_openv).
func OpenWith(name string, options OpenOptions) (*IA, error) {
	if currentRelay() != nil {
		return openRelayed(name, options)
	}
	return open(name, options)
}

func open(name string, options OpenOptions) (*IA, error) {
	cName, err := registryName(name)
	if err != nil {
		return nil, err
	}
	defer freeC(cName)
	var h C.handle
	evd := C.handle(options.AsyncEVD)
	code := C.ia_open(cName, count(options.AsyncQueueLength), &evd, &h,
		C.uint32_t(options.Version.Major), C.uint32_t(options.Version.Minor), C._Bool(options.ThreadSafe))
	if err := check("dat_ia_openv", code); err != nil {
		return nil, err
	}
	loadhook.Opened()
	ia := wrap[IA](h, nil)
	if options.AsyncEVD == 0 {
		ia.async = wrap[EVD](evd, &ia.object)
	}
	tell(nil, func(o observer) { o.Opened(ia) })
	return ia, nil
}

// registryName loads libdat2 and returns name as a C string, which the caller frees.
func registryName(name string) (*C.char, error) {
	if strings.ContainsRune(name, 0) {
		return nil, fmt.Errorf("dapl: the provider name %q contains a NUL", name)
	}
	if err := Load(); err != nil {
		return nil, err
	}
	return C.CString(name), nil
}

// AsyncEVD returns the dispatcher of asynchronous events, or nil if the open created none. It is
// freed with the adapter.
func (ia *IA) AsyncEVD() *EVD { return ia.async }

// Close closes the adapter abruptly, which frees every object that it still has.
func (ia *IA) Close() error { return ia.CloseWith(Abrupt) }

// CloseWith closes the adapter. A Graceful close fails while objects are left (dat_ia_close).
func (ia *IA) CloseWith(flags CloseFlags) error {
	return ia.free("dat_ia_close", func() C.DAT_RETURN { return C.ia_close(ia.h, C.DAT_CLOSE_FLAGS(flags)) }, flags)
}

// Attributes describe an adapter and its provider.
type Attributes struct {
	AsyncEVD Handle
	IA       IAAttr
	Provider ProviderAttr
}

// The masks that select all attributes.
const (
	AllIAFields       uint64 = C.DAT_IA_FIELD_ALL
	AllProviderFields uint64 = C.DAT_PROVIDER_FIELD_ALL
)

// Query returns all attributes of the adapter and its provider.
func (ia *IA) Query() (Attributes, error) { return ia.QueryMask(AllIAFields, AllProviderFields) }

// QueryMask returns at least the selected attributes. With a zero mask, it passes no struct for that
// half (dat_ia_query).
func (ia *IA) QueryMask(iaMask, providerMask uint64) (Attributes, error) {
	if ia.standIn {
		return relayed[Attributes](ia, "QueryMask", iaMask, providerMask)
	}
	var evd C.handle
	attributes, err := queryAttributes(iaMask, providerMask, func(a *C.DAT_IA_ATTR, p *C.DAT_PROVIDER_ATTR) error {
		return ia.call("dat_ia_query", func() C.DAT_RETURN {
			return C.ia_query(ia.h, &evd, C.uint64_t(iaMask), a, C.uint64_t(providerMask), p)
		})
	})
	attributes.AsyncEVD = Handle(evd)
	if iaMask&C.DAT_IA_FIELD_IA_ADDRESS_PTR != 0 {
		tell(err, func(o observer) { o.Located(ia.Handle(), attributes.IA.Address) })
	}
	return attributes, err
}

// Address returns the address at which peers reach the adapter.
func (ia *IA) Address() (Address, error) {
	attributes, err := ia.QueryMask(AllIAFields, 0)
	return attributes.IA.Address, err
}

// attributeQueries is held until a query's strings are copied: providers keep them in one static
// array, which each query rewrites.
var attributeQueries sync.Mutex

func queryAttributes(iaMask, providerMask uint64,
	invoke func(*C.DAT_IA_ATTR, *C.DAT_PROVIDER_ATTR) error) (Attributes, error) {
	var adapter *C.DAT_IA_ATTR
	var provider *C.DAT_PROVIDER_ATTR
	if iaMask != 0 {
		adapter = newC[C.DAT_IA_ATTR]()
		defer freeC(adapter)
	}
	if providerMask != 0 {
		provider = newC[C.DAT_PROVIDER_ATTR]()
		defer freeC(provider)
	}
	attributeQueries.Lock()
	defer attributeQueries.Unlock()
	var attributes Attributes
	if err := invoke(adapter, provider); err != nil {
		return attributes, err
	}
	if adapter != nil {
		attributes.IA = convertIAAttr(adapter)
	}
	if provider != nil {
		attributes.Provider = convertProviderAttr(provider)
	}
	return attributes, nil
}
