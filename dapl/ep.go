package dapl

// #include "api.h"
// static DAT_RETURN ep_create(handle ia, handle pz, handle recv, handle request, handle connect,
// 	DAT_EP_ATTR *attr, handle *ep)
// { return DAT.ep_create(H(ia), H(pz), H(recv), H(request), H(connect), attr, HP(ep)); }
// static DAT_RETURN ep_create_with_srq(handle ia, handle pz, handle recv, handle request, handle connect, handle srq,
// 	DAT_EP_ATTR *attr, handle *ep)
// { return DAT.ep_create_with_srq(H(ia), H(pz), H(recv), H(request), H(connect), H(srq), attr, HP(ep)); }
// static DAT_RETURN ep_query(handle ep, uint64_t mask, DAT_EP_PARAM *param)
// { return DAT.ep_query(H(ep), mask, param); }
// static DAT_RETURN ep_modify(handle ep, uint64_t mask, DAT_EP_PARAM *param)
// { return DAT.ep_modify(H(ep), mask, param); }
// static DAT_RETURN ep_get_status(handle ep, DAT_EP_STATE *state, DAT_BOOLEAN *recv, DAT_BOOLEAN *request)
// { return DAT.ep_get_status(H(ep), state, recv, request); }
// static DAT_RETURN ep_recv_query(handle ep, DAT_COUNT *allocated, DAT_COUNT *span)
// { return DAT.ep_recv_query(H(ep), allocated, span); }
// static DAT_RETURN ep_set_watermark(handle ep, DAT_COUNT soft, DAT_COUNT hard)
// { return DAT.ep_set_watermark(H(ep), soft, hard); }
// static DAT_RETURN ep_free(handle ep) { return DAT.ep_free(H(ep)); }
import "C"

import "sync"

// EP is an endpoint: one end of a connection, or a datagram port.
type EP struct {
	object
	keeping sync.Mutex
	kept    allocations
}

// EPConfig is what an endpoint is made from. Any member may be nil; a nil Attr asks for the
// provider's defaults.
type EPConfig struct {
	PZ         *PZ
	RecvEVD    *EVD
	RequestEVD *EVD
	ConnectEVD *EVD
	Attr       *EPAttr
}

// CreateEP creates an endpoint (dat_ep_create).
func (ia *IA) CreateEP(c EPConfig) (*EP, error) {
	if ia.standIn {
		return relayed[*EP](ia, "CreateEP", c)
	}
	return ia.createEP("dat_ep_create", c, nil, func(attr *C.DAT_EP_ATTR, h *C.handle) C.DAT_RETURN {
		return C.ep_create(ia.h, handleOf(c.PZ), handleOf(c.RecvEVD), handleOf(c.RequestEVD), handleOf(c.ConnectEVD), attr, h)
	})
}

// CreateEPWithSRQ creates an endpoint that takes its receive buffers from srq (dat_ep_create_with_srq).
func (ia *IA) CreateEPWithSRQ(c EPConfig, srq *SRQ) (*EP, error) {
	if ia.standIn {
		return relayed[*EP](ia, "CreateEPWithSRQ", c, srq)
	}
	return ia.createEP("dat_ep_create_with_srq", c, srq, func(attr *C.DAT_EP_ATTR, h *C.handle) C.DAT_RETURN {
		return C.ep_create_with_srq(ia.h, handleOf(c.PZ), handleOf(c.RecvEVD), handleOf(c.RequestEVD),
			handleOf(c.ConnectEVD), handleOf(srq), attr, h)
	})
}

func (ia *IA) createEP(function string, c EPConfig, srq *SRQ,
	invoke func(*C.DAT_EP_ATTR, *C.handle) C.DAT_RETURN) (*EP, error) {
	var attr *C.DAT_EP_ATTR
	var kept allocations
	if c.Attr != nil {
		if err := c.Attr.checkNames(function); err != nil {
			return nil, err
		}
		attr = newC[C.DAT_EP_ATTR]()
		defer freeC(attr)
		c.Attr.store(attr, &kept)
	}
	ep, err := create[EP](&ia.object, function, func(h *C.handle) C.DAT_RETURN { return invoke(attr, h) },
		c.PZ, c.RecvEVD, c.RequestEVD, c.ConnectEVD, srq)
	if err != nil {
		kept.free()
		return nil, err
	}
	ep.kept = kept
	tell(nil, func(o observer) {
		param := EPParam{
			IA: ia.Handle(), RecvEVD: Handle(handleOf(c.RecvEVD)), RequestEVD: Handle(handleOf(c.RequestEVD)),
			ConnectEVD: Handle(handleOf(c.ConnectEVD)), SRQ: Handle(handleOf(srq)),
		}
		if c.Attr != nil {
			param.Attr = *c.Attr
		}
		o.MadeEP(ep, param)
	})
	return ep, nil
}

// EPParam describes an endpoint (DAT_EP_PARAM).
type EPParam struct {
	IA              Handle
	State           EPState
	Comm            Comm
	LocalAddress    Address
	LocalQualifier  uint64
	RemoteAddress   Address
	RemoteQualifier uint64
	PZ              Handle
	RecvEVD         Handle
	RequestEVD      Handle
	ConnectEVD      Handle
	SRQ             Handle
	Attr            EPAttr
}

// Comm is a socket's domain, type and protocol (DAT_COMM).
type Comm struct{ Domain, Type, Protocol int }

// Query describes the endpoint.
func (ep *EP) Query() (EPParam, error) { return ep.QueryMask(EPFieldAll) }

// QueryMask returns at least the selected fields (dat_ep_query).
func (ep *EP) QueryMask(fields EPField) (EPParam, error) {
	if ep.standIn {
		return relayed[EPParam](ep, "QueryMask", fields)
	}
	return query(&ep.object, "dat_ep_query",
		func(raw *C.DAT_EP_PARAM) C.DAT_RETURN { return C.ep_query(ep.h, C.uint64_t(fields), raw) },
		func(raw *C.DAT_EP_PARAM) EPParam {
			return EPParam{
				IA:              handleAt(&raw.ia_handle),
				State:           EPState(raw.ep_state),
				Comm:            Comm{int(raw.comm.domain), int(raw.comm._type), int(raw.comm.protocol)},
				LocalAddress:    copyAddress(pointerAt(&raw.local_ia_address_ptr)),
				LocalQualifier:  uint64(raw.local_port_qual),
				RemoteAddress:   copyAddress(pointerAt(&raw.remote_ia_address_ptr)),
				RemoteQualifier: uint64(raw.remote_port_qual),
				PZ:              handleAt(&raw.pz_handle),
				RecvEVD:         handleAt(&raw.recv_evd_handle),
				RequestEVD:      handleAt(&raw.request_evd_handle),
				ConnectEVD:      handleAt(&raw.connect_evd_handle),
				SRQ:             handleAt(&raw.srq_handle),
				Attr:            convertEPAttr(&raw.ep_attr),
			}
		})
}

// Modify sets the selected fields to their values in param. The addresses, which no provider may
// change, are passed as NULL (dat_ep_modify).
func (ep *EP) Modify(fields EPField, param EPParam) error {
	if ep.standIn {
		return ep.relay("Modify", fields, param)
	}
	if err := param.Attr.checkNames("dat_ep_modify"); err != nil {
		return err
	}
	raw := newC[C.DAT_EP_PARAM]()
	defer freeC(raw)
	raw.ep_state = C.DAT_EP_STATE(param.State)
	comm := param.Comm
	raw.comm = C.DAT_COMM{domain: count(comm.Domain), _type: count(comm.Type), protocol: count(comm.Protocol)}
	raw.local_port_qual = C.DAT_PORT_QUAL(param.LocalQualifier)
	raw.remote_port_qual = C.DAT_PORT_QUAL(param.RemoteQualifier)
	setHandle(&raw.ia_handle, param.IA)
	setHandle(&raw.pz_handle, param.PZ)
	setHandle(&raw.recv_evd_handle, param.RecvEVD)
	setHandle(&raw.request_evd_handle, param.RequestEVD)
	setHandle(&raw.connect_evd_handle, param.ConnectEVD)
	setHandle(&raw.srq_handle, param.SRQ)
	err := ep.call("dat_ep_modify", func() C.DAT_RETURN {
		ep.keeping.Lock()
		defer ep.keeping.Unlock()
		param.Attr.store(&raw.ep_attr, &ep.kept)
		return C.ep_modify(ep.h, C.uint64_t(fields), raw)
	})
	tell(err, func(o observer) { o.Modified(ep.Handle(), fields, param) })
	return err
}

// EPStatus is an endpoint's state, and whether its queues are free of outstanding transfers.
type EPStatus struct {
	State       EPState
	RecvIdle    bool
	RequestIdle bool
}

// Status returns the endpoint's status (dat_ep_get_status).
func (ep *EP) Status() (EPStatus, error) {
	if ep.standIn {
		return relayed[EPStatus](ep, "Status")
	}
	state := ^C.DAT_EP_STATE(0)
	var recv, request C.DAT_BOOLEAN
	err := ep.call("dat_ep_get_status", func() C.DAT_RETURN { return C.ep_get_status(ep.h, &state, &recv, &request) })
	return EPStatus{EPState(state), recv != 0, request != 0}, err
}

// Counts with a special meaning.
const (
	// ValueUnknown is a count that the provider cannot tell (DAT_VALUE_UNKNOWN).
	ValueUnknown = -2
	// WatermarkInfinite turns a high watermark off (DAT_WATERMARK_INFINITE).
	WatermarkInfinite = -1
)

// RecvQuery returns how many receive buffers the endpoint holds, and the span of messages that they
// are for. Either may be ValueUnknown (dat_ep_recv_query).
func (ep *EP) RecvQuery() (allocated, span int, err error) {
	if ep.standIn {
		err = ep.relayInto([]any{&allocated, &span}, "RecvQuery")
		return allocated, span, err
	}
	a, s := C.DAT_COUNT(-1), C.DAT_COUNT(-1)
	err = ep.call("dat_ep_recv_query", func() C.DAT_RETURN { return C.ep_recv_query(ep.h, &a, &s) })
	return int(a), int(s), err
}

// SetWatermark limits the receive buffers that the endpoint holds (dat_ep_set_watermark).
func (ep *EP) SetWatermark(soft, hard int) error {
	if ep.standIn {
		return ep.relay("SetWatermark", soft, hard)
	}
	return ep.call("dat_ep_set_watermark", func() C.DAT_RETURN {
		return C.ep_set_watermark(ep.h, count(soft), count(hard))
	})
}

// Close frees the endpoint, and breaks its connection if it has one (dat_ep_free).
func (ep *EP) Close() error {
	if err := ep.free("dat_ep_free", func() C.DAT_RETURN { return C.ep_free(ep.h) }); err != nil {
		return err
	}
	ep.keeping.Lock()
	defer ep.keeping.Unlock()
	ep.kept.free()
	return nil
}
