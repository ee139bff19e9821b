package dapl

// #include "api.h"
import "C"

import (
	"strings"
	"unsafe"
)

// Names of the provider-specific attributes that announce the IB extensions.
const (
	AttrCounters    = C.DAT_IB_ATTR_COUNTERS
	AttrFetchAndAdd = C.DAT_IB_ATTR_FETCH_AND_ADD
	AttrCmpAndSwap  = C.DAT_IB_ATTR_CMP_AND_SWAP
	AttrImmedData   = C.DAT_IB_ATTR_IMMED_DATA
	AttrUD          = C.DAT_IB_ATTR_UD
)

// NamedAttr is a name and a value (DAT_NAMED_ATTR).
type NamedAttr struct{ Name, Value string }

// NamedAttrs is a list of named attributes, in the provider's order. If the provider gives a count and no list,
// it has one attribute without a name.
type NamedAttrs []NamedAttr

// Lookup returns the value of the first attribute with this name.
func (list NamedAttrs) Lookup(name string) (value string, ok bool) {
	for _, attr := range list {
		if attr.Name == name {
			return attr.Value, true
		}
	}
	return "", false
}

// True reports whether the attribute is present and says TRUE.
func (list NamedAttrs) True(name string) bool {
	value, _ := list.Lookup(name)
	return strings.EqualFold(value, "TRUE")
}

func copyNamedAttrs(raw *C.DAT_NAMED_ATTR, n C.DAT_COUNT) (list NamedAttrs) {
	switch {
	case n <= 0:
		return nil
	case raw == nil:
		return NamedAttrs{{}}
	}
	for _, attr := range unsafe.Slice(raw, n) {
		list = append(list, NamedAttr{C.GoString(attr.name), C.GoString(attr.value)})
	}
	return list
}

func (list NamedAttrs) toC(kept *allocations) *C.DAT_NAMED_ATTR {
	if len(list) == 0 {
		return nil
	}
	array := (*C.DAT_NAMED_ATTR)(C.calloc(C.size_t(len(list)), C.sizeof_DAT_NAMED_ATTR))
	*kept = append(*kept, unsafe.Pointer(array))
	for i, attr := range list {
		name, value := C.CString(attr.Name), C.CString(attr.Value)
		*kept = append(*kept, unsafe.Pointer(name), unsafe.Pointer(value))
		unsafe.Slice(array, len(list))[i] = C.DAT_NAMED_ATTR{name: name, value: value}
	}
	return array
}

// allocations are blocks of C memory that are freed together.
type allocations []unsafe.Pointer

func (a *allocations) free() {
	for _, p := range *a {
		C.free(p)
	}
	*a = nil
}
