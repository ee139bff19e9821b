package dapl

// #include "api.h"
// static DAT_RETURN cr_query(handle cr, DAT_CR_PARAM_MASK mask, DAT_CR_PARAM *param)
// { return DAT.cr_query(H(cr), mask, param); }
// static DAT_RETURN cr_accept(handle cr, handle ep, DAT_COUNT size, void *data)
// { return DAT.cr_accept(H(cr), H(ep), size, data); }
// static DAT_RETURN cr_reject(handle cr, DAT_COUNT size, void *data) { return DAT.cr_reject(H(cr), size, data); }
// static DAT_RETURN cr_handoff(handle cr, uint64_t qualifier) { return DAT.cr_handoff(H(cr), qualifier); }
import "C"

// CR is a connection request. A successful Accept, Reject or Handoff closes it.
type CR struct{ object }

// CRParam describes a connection request (DAT_CR_PARAM).
type CRParam struct {
	RemoteAddress   Address
	RemoteQualifier uint64
	// PrivateDataSize and PrivateData are as in a ConnectionEvent.
	PrivateDataSize int
	PrivateData     []byte
	// LocalEP is the endpoint that the service point supplies, if it does.
	LocalEP Handle
}

// Query describes the request (dat_cr_query).
func (cr *CR) Query() (CRParam, error) {
	if cr.standIn {
		return relayed[CRParam](cr, "Query")
	}
	return cr.query(C.DAT_CR_FIELD_ALL)
}

func (cr *CR) query(mask C.DAT_CR_PARAM_MASK) (CRParam, error) {
	return query(&cr.object, "dat_cr_query",
		func(raw *C.DAT_CR_PARAM) C.DAT_RETURN { return C.cr_query(cr.h, mask, raw) },
		func(raw *C.DAT_CR_PARAM) CRParam {
			return CRParam{
				RemoteAddress:   copyAddress(pointerAt(&raw.remote_ia_address_ptr)),
				RemoteQualifier: uint64(raw.remote_port_qual),
				PrivateDataSize: int(raw.private_data_size),
				PrivateData:     copyPrivateData(pointerAt(&raw.private_data), raw.private_data_size),
				LocalEP:         handleAt(&raw.local_ep_handle),
			}
		})
}

// Accept connects ep to the requester. ep is nil if the service point supplies one (dat_cr_accept).
func (cr *CR) Accept(ep *EP, privateData []byte) error {
	if cr.standIn {
		return cr.consumed(cr.relay("Accept", ep, privateData))
	}
	return cr.accept(ep, len(privateData), privateData)
}

func (cr *CR) accept(ep *EP, size int, data []byte) error {
	return cr.consumed(cr.call("dat_cr_accept", func() C.DAT_RETURN {
		return announced(func(o observer) ending { return o.Accepting(cr.Handle(), Handle(handleOf(ep)), data) },
			func() C.DAT_RETURN { return C.cr_accept(cr.h, handleOf(ep), count(size), dataPointer(data)) })
	}, ep))
}

// Reject refuses the request (dat_cr_reject).
func (cr *CR) Reject(privateData []byte) error {
	if cr.standIn {
		return cr.consumed(cr.relay("Reject", privateData))
	}
	return cr.reject(len(privateData), privateData)
}

func (cr *CR) reject(size int, data []byte) error {
	return cr.consumed(cr.call("dat_cr_reject", func() C.DAT_RETURN {
		return announced(func(o observer) ending { return o.Rejecting(cr.Handle(), data) },
			func() C.DAT_RETURN { return C.cr_reject(cr.h, count(size), dataPointer(data)) })
	}))
}

// Handoff passes the request to the service point on another qualifier (dat_cr_handoff).
func (cr *CR) Handoff(qualifier uint64) error {
	if cr.standIn {
		return cr.consumed(cr.relay("Handoff", qualifier))
	}
	return cr.consumed(cr.call("dat_cr_handoff", func() C.DAT_RETURN {
		return announced(func(o observer) ending { return o.HandingOff(cr.Handle()) },
			func() C.DAT_RETURN { return C.cr_handoff(cr.h, C.uint64_t(qualifier)) })
	}))
}

func (cr *CR) consumed(err error) error {
	if err == nil {
		cr.closed.Store(true)
	}
	return err
}
