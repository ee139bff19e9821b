package dapl

// #include "api.h"
// static DAT_RETURN rmr_create(handle pz, handle *rmr) { return DAT.rmr_create(H(pz), HP(rmr)); }
// static DAT_RETURN rmr_query(handle rmr, DAT_RMR_PARAM *param)
// { return DAT.rmr_query(H(rmr), DAT_RMR_FIELD_ALL, param); }
// static DAT_RETURN rmr_bind(handle rmr, handle lmr, DAT_LMR_TRIPLET *range, DAT_MEM_PRIV_FLAGS privileges,
// 	DAT_VA_TYPE addressing, handle ep, uint64_t cookie, DAT_COMPLETION_FLAGS flags, DAT_RMR_CONTEXT *key)
// { return DAT.rmr_bind(H(rmr), H(lmr), range, privileges, addressing, H(ep), COOKIE(cookie), flags, key); }
// static DAT_RETURN rmr_free(handle rmr) { return DAT.rmr_free(H(rmr)); }
import "C"

import "unsafe"

// RMR is a remote memory region: a window that opens part of an LMR to peers.
type RMR struct{ object }

// CreateRMR creates an unbound window (dat_rmr_create).
func (pz *PZ) CreateRMR() (*RMR, error) {
	return create[RMR](&pz.object, "dat_rmr_create", func(h *C.handle) C.DAT_RETURN { return C.rmr_create(pz.h, h) })
}

// Binding is what a window opens. A Range of length zero unbinds it.
type Binding struct {
	LMR        *LMR
	Range      Segment
	Privileges Privileges
	Addressing VAType
}

// Bind posts a bind on ep and returns the new key, which is valid from the EventRMRBind on
// (dat_rmr_bind).
func (rmr *RMR) Bind(ep *EP, cookie uint64, flags CompletionFlags, b Binding) (key uint32, err error) {
	var context C.DAT_RMR_CONTEXT
	iov := []Segment{b.Range}
	err = rmr.call("dat_rmr_bind", func() C.DAT_RETURN {
		begin := func(o observer) ending { return o.Binding(Handle(handleOf(ep)), rmr.Handle(), cookie, flags) }
		return announced(begin, func() C.DAT_RETURN {
			return C.rmr_bind(rmr.h, handleOf(b.LMR), triplets(iov), C.DAT_MEM_PRIV_FLAGS(b.Privileges),
				C.DAT_VA_TYPE(b.Addressing), handleOf(ep), C.uint64_t(cookie), C.DAT_COMPLETION_FLAGS(flags), &context)
		})
	}, b.LMR, ep)
	return uint32(context), err
}

// RMRParam describes a window (DAT_RMR_PARAM).
type RMRParam struct {
	IA         Handle
	PZ         Handle
	Range      Segment
	Privileges Privileges
	RMRContext uint32
	Scope      RMRScope
	Addressing VAType
}

// Query describes the window (dat_rmr_query).
func (rmr *RMR) Query() (RMRParam, error) {
	return query(&rmr.object, "dat_rmr_query",
		func(raw *C.DAT_RMR_PARAM) C.DAT_RETURN { return C.rmr_query(rmr.h, raw) },
		func(raw *C.DAT_RMR_PARAM) RMRParam {
			return RMRParam{
				IA:         handleAt(&raw.ia_handle),
				PZ:         handleAt(&raw.pz_handle),
				Range:      *(*Segment)(unsafe.Pointer(&raw.lmr_triplet)),
				Privileges: Privileges(raw.mem_priv),
				RMRContext: uint32(raw.rmr_context),
				Scope:      RMRScope(raw.rmr_scope),
				Addressing: VAType(raw.va_type),
			}
		})
}

// Close frees the window (dat_rmr_free).
func (rmr *RMR) Close() error {
	return rmr.free("dat_rmr_free", func() C.DAT_RETURN { return C.rmr_free(rmr.h) })
}
