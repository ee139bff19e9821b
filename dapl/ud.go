package dapl

// #include "api.h"
// #define dat_extension_op DAT.extension_op
// static DAT_RETURN ud_cm_free(handle ep, uint64_t cm) { return dat_ib_ud_cm_free(ep, COOKIE(cm)); }
// static DAT_RETURN ud_ah_free(handle ep, void *ah) { return dat_ib_ud_ah_free(ep, ah); }
import "C"

import "unsafe"

// GRHSize is the size of the routing header that precedes each received datagram.
const GRHSize = 40

// UDFreeVersion is the first IAAttr.ExtensionVersion that has FreeCM and FreeAH.
const UDFreeVersion = 209

// AddressHandle is the destination of a datagram (DAT_IB_ADDR_HANDLE).
type AddressHandle struct {
	// AH is the verbs address handle.
	AH Handle
	// QPN is the number of the remote endpoint's queue pair.
	QPN     uint32
	Address Address
}

// CM is the provider's record of one address resolution.
type CM uint64

// FreeCM frees the record of a resolution, once, and leaves its address handle valid. scm answers
// ErrNotImplemented (dat_ib_ud_cm_free).
func (ep *EP) FreeCM(cm CM) error {
	if ep.standIn {
		return ep.relay("FreeCM", cm)
	}
	return ep.call("dat_ib_ud_cm_free", func() C.DAT_RETURN { return C.ud_cm_free(ep.h, C.uint64_t(cm)) })
}

// FreeAH frees an address handle. Call it only if FreeCM succeeded: otherwise the handle still belongs
// to that record, and Close would destroy it a second time (dat_ib_ud_ah_free).
func (ep *EP) FreeAH(ah AddressHandle) error {
	if ep.standIn {
		return ep.relay("FreeAH", ah)
	}
	return ep.call("dat_ib_ud_ah_free", func() C.DAT_RETURN { return C.ud_ah_free(ep.h, unsafe.Pointer(&ah)) })
}
