package dapl

// #include "misuse.h"
import "C"

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// As wraps any handle as an object of type T, whose calls all reach the provider:
//
//	dapl.As[dapl.EP](0).Close()           // dat_ep_free(DAT_HANDLE_NULL)
//	dapl.As[dapl.EP](pz.Handle()).Reset() // a handle of the wrong type
//	dapl.As[dapl.IA](ia.Handle()).Query() // after ia.Close: a stale handle
//
// It also adopts an object that the provider made, such as CRParam.LocalEP. The result knows nothing
// of its adapter or of other wrappers of the handle. If libdat2 cannot be loaded, it is closed.
func As[T any, P objectPointer[T]](h Handle) *T {
	if r := currentRelay(); r != nil {
		r.Direct(h, "a call")
	}
	made := wrap[T, P](C.handle(h), nil)
	P(made).base().closed.Store(Load() != nil)
	return made
}

// Misuse has the invalid calls that the other methods cannot express, for seeing what a provider
// answers. Its zero value is ready: dapl.Misuse{}.DequeueIntoNull(evd).
type Misuse struct{}

// QueryIntoNull calls the object's query function with a mask of 1 and a NULL result.
func (Misuse) QueryIntoNull(o Object) error { return rawQuery(o, 1, false) }

// QueryWithMask calls the object's query function with any mask, and discards the result.
func (Misuse) QueryWithMask(o Object, mask uint64) error { return rawQuery(o, mask, true) }

var handleTypes = map[reflect.Type]HandleType{
	reflect.TypeFor[*IA](): TypeIA, reflect.TypeFor[*PZ](): TypePZ, reflect.TypeFor[*EVD](): TypeEVD,
	reflect.TypeFor[*CNO](): TypeCNO, reflect.TypeFor[*EP](): TypeEP, reflect.TypeFor[*PSP](): TypePSP,
	reflect.TypeFor[*RSP](): TypeRSP, reflect.TypeFor[*CR](): TypeCR, reflect.TypeFor[*LMR](): TypeLMR,
	reflect.TypeFor[*RMR](): TypeRMR, reflect.TypeFor[*SRQ](): TypeSRQ,
}

func rawQuery(o Object, mask uint64, withResult bool) error {
	kind, ok := handleTypes[reflect.TypeOf(o)]
	if !ok {
		return fmt.Errorf("dapl: Misuse queries the package's own objects, not a %T", o)
	}
	function := "dat_" + strings.ToLower(reflect.TypeOf(o).Elem().Name()) + "_query"
	return callOn(o, function, func() C.DAT_RETURN {
		return C.dapl_go_query(C.DAT_HANDLE_TYPE(kind), handleOf(o), C.uint64_t(mask), C._Bool(withResult))
	})
}

func nullCall(o Object, function string, call C.enum_null_call) error {
	return callOn(o, function, func() C.DAT_RETURN { return C.dapl_go_null_call(call, handleOf(o)) })
}

// NullResult is what a function answered to a NULL in place of one of its results.
type NullResult struct {
	Function string
	// Position counts the arguments from 1.
	Position int
	Err      error
}

// CreateIntoNull calls an adapter's functions with valid arguments, but for one NULL result each. The
// dispatcher must take requests, the endpoint must be unconnected, and the qualifier unused.
func (Misuse) CreateIntoNull(ia *IA, pz *PZ, requests *EVD, ep *EP, qualifier uint64) []NullResult {
	results := []NullResult{
		C.NULL_PZ: {"dat_pz_create", 2, nil}, C.NULL_EP: {"dat_ep_create", 7, nil}, C.NULL_SRQ: {"dat_srq_create", 4, nil},
		C.NULL_LMR: {"dat_lmr_create", 8, nil}, C.NULL_PSP: {"dat_psp_create", 5, nil},
		C.NULL_ANY_QUALIFIER: {"dat_psp_create_any", 2, nil}, C.NULL_ANY_PSP: {"dat_psp_create_any", 5, nil},
		C.NULL_RSP: {"dat_rsp_create", 5, nil}, C.NULL_PROVIDER_ATTR: {"dat_ia_query", 6, nil},
	}
	for which := range results {
		results[which].Err = callOn(ia, results[which].Function, func() C.DAT_RETURN {
			return C.dapl_go_null_result(C.enum_null_result(which), handleOf(ia), handleOf(pz), handleOf(requests),
				handleOf(ep), C.uint64_t(qualifier))
		})
	}
	return results
}

// WaitIntoNull calls dat_evd_wait with a NULL event and no timeout.
func (Misuse) WaitIntoNull(evd *EVD) error {
	return nullCall(evd, "dat_evd_wait", C.NULL_EVD_WAIT_EVENT)
}

// WaitWithNullCount calls dat_evd_wait with a NULL nmore and no timeout.
func (Misuse) WaitWithNullCount(evd *EVD) error {
	return nullCall(evd, "dat_evd_wait", C.NULL_EVD_WAIT_COUNT)
}

// OpenWithNullDispatcher calls dat_ia_openv with no place for the asynchronous dispatcher.
func (Misuse) OpenWithNullDispatcher(name string) error {
	cName, err := registryName(name)
	if err != nil {
		return err
	}
	defer freeC(cName)
	return check("dat_ia_openv", C.dapl_go_open_null_evd(cName))
}

// QueryOver is IA.Query into memory that is filled with a byte instead of cleared, which shows the attributes
// that a provider leaves unset. It crashes if one of those is a pointer.
func (Misuse) QueryOver(ia *IA, fill byte) (Attributes, error) {
	return queryAttributes(AllIAFields, AllProviderFields, func(a *C.DAT_IA_ATTR, p *C.DAT_PROVIDER_ATTR) error {
		return callOn(ia, "dat_ia_query", func() C.DAT_RETURN {
			return C.dapl_go_query_over(handleOf(ia), C.int(fill), a, p)
		})
	})
}

// DequeueIntoNull calls dat_evd_dequeue with a NULL event.
func (Misuse) DequeueIntoNull(evd *EVD) error {
	return nullCall(evd, "dat_evd_dequeue", C.NULL_EVD_DEQUEUE_EVENT)
}

// PostNullEvent calls dat_evd_post_se with a NULL event.
func (Misuse) PostNullEvent(evd *EVD) error {
	return nullCall(evd, "dat_evd_post_se", C.NULL_EVD_POST_EVENT)
}

// PostEventNumber calls dat_evd_post_se with any event number.
func (Misuse) PostEventNumber(evd *EVD, number EventNumber) error {
	return cmp.Or(evd, As[EVD](0)).post(number, 0)
}

// ConsumerContextIntoNull calls dat_get_consumer_context with a NULL result.
func (Misuse) ConsumerContextIntoNull(o Object) error {
	return nullCall(o, "dat_get_consumer_context", C.NULL_CONSUMER_CONTEXT)
}

// ModifyFromNull calls dat_ep_modify with NULL parameters.
func (Misuse) ModifyFromNull(ep *EP) error {
	return nullCall(ep, "dat_ep_modify", C.NULL_EP_MODIFY_PARAM)
}

// ListProvidersNullCount calls dat_registry_list_providers with a NULL count.
func (Misuse) ListProvidersNullCount() error {
	return nullCall(As[IA](0), "dat_registry_list_providers", C.NULL_LIST_COUNT)
}

// ListProvidersNullList calls dat_registry_list_providers with room for one entry and a NULL list.
func (Misuse) ListProvidersNullList() error {
	return nullCall(As[IA](0), "dat_registry_list_providers", C.NULL_LIST_ENTRIES)
}

// Connect calls dat_ep_connect with a private data size that need not be that of data. A nil remote
// and empty data are passed as NULL.
func (Misuse) Connect(ep *EP, remote *Address, qualifier uint64, timeout time.Duration, size int, data []byte) error {
	if ep != nil && ep.standIn {
		return ep.relay("Misuse.Connect", remote, qualifier, timeout, size, data)
	}
	return cmp.Or(ep, As[EP](0)).connect(remote, qualifier, timeout, size, data, QoSBestEffort, ConnectDefault)
}

// Accept calls dat_cr_accept with a private data size that need not be that of data.
func (Misuse) Accept(cr *CR, ep *EP, size int, data []byte) error {
	if cr != nil && cr.standIn {
		return cr.consumed(cr.relay("Misuse.Accept", ep, size, data))
	}
	return cmp.Or(cr, As[CR](0)).accept(ep, size, data)
}

// Reject calls dat_cr_reject with a private data size that need not be that of data.
func (Misuse) Reject(cr *CR, size int, data []byte) error {
	if cr != nil && cr.standIn {
		return cr.consumed(cr.relay("Misuse.Reject", size, data))
	}
	return cmp.Or(cr, As[CR](0)).reject(size, data)
}

// Post posts work with a segment count that need not be that of iov, which replaces work.Local.
func (Misuse) Post(ep *EP, work Work, segments int, iov []Segment) error {
	return cmp.Or(ep, As[EP](0)).post(postFunction(work.Operation), &work, segments, iov)
}
