package dapl

// #include "api.h"
// #cgo noescape srq_post_recv
// #cgo nocallback srq_post_recv
// static DAT_RETURN srq_create(handle ia, handle pz, DAT_SRQ_ATTR attr, handle *srq)
// { return DAT.srq_create(H(ia), H(pz), &attr, HP(srq)); }
// static DAT_RETURN srq_post_recv(handle srq, DAT_COUNT n, DAT_LMR_TRIPLET *iov, uint64_t cookie)
// { return DAT.srq_post_recv(H(srq), n, iov, COOKIE(cookie)); }
// static DAT_RETURN srq_query(handle srq, DAT_SRQ_PARAM *param)
// { return DAT.srq_query(H(srq), DAT_SRQ_FIELD_ALL, param); }
// static DAT_RETURN srq_resize(handle srq, DAT_COUNT length) { return DAT.srq_resize(H(srq), length); }
// static DAT_RETURN srq_set_lw(handle srq, DAT_COUNT mark) { return DAT.srq_set_lw(H(srq), mark); }
// static DAT_RETURN srq_free(handle srq) { return DAT.srq_free(H(srq)); }
import "C"

import "slices"

// SRQ is a shared receive queue: one pool of receive buffers for several endpoints.
type SRQ struct{ object }

// SRQAttr are the sizes of a shared receive queue (DAT_SRQ_ATTR).
type SRQAttr struct {
	MaxRecvDTOs  int
	MaxRecvIOV   int
	LowWatermark int
}

// CreateSRQ creates a shared receive queue (dat_srq_create).
func (ia *IA) CreateSRQ(pz *PZ, attr SRQAttr) (*SRQ, error) {
	if ia.standIn {
		return relayed[*SRQ](ia, "CreateSRQ", pz, attr)
	}
	raw := C.DAT_SRQ_ATTR{max_recv_dtos: count(attr.MaxRecvDTOs), max_recv_iov: count(attr.MaxRecvIOV),
		low_watermark: count(attr.LowWatermark)}
	srq, err := create[SRQ](&ia.object, "dat_srq_create", func(h *C.handle) C.DAT_RETURN {
		return C.srq_create(ia.h, handleOf(pz), raw, h)
	}, pz)
	tell(err, func(o observer) { o.MadeSRQ(ia.Handle(), srq.Handle()) })
	return srq, err
}

// PostRecv adds a buffer to the pool (dat_srq_post_recv).
func (srq *SRQ) PostRecv(cookie uint64, iov ...Segment) error {
	if srq.standIn {
		return srq.relay("PostRecv", cookie, slices.Clone(iov))
	}
	const function = "dat_srq_post_recv"
	if srq.Closed() {
		return closedError(function)
	}
	end := posting(srq.Handle(), &Work{Operation: OpReceive, Cookie: cookie}, iov)
	return end.check(function, C.srq_post_recv(srq.h, count(len(iov)), triplets(iov), C.uint64_t(cookie)))
}

// SRQParam describes a shared receive queue (DAT_SRQ_PARAM).
type SRQParam struct {
	IA    Handle
	State SRQState
	PZ    Handle
	Attr  SRQAttr
	// Available counts the buffers in the pool. Outstanding adds those that were taken but whose
	// completions have not been dequeued. Either may be ValueUnknown.
	Available   int
	Outstanding int
}

// Query describes the queue (dat_srq_query).
func (srq *SRQ) Query() (SRQParam, error) {
	if srq.standIn {
		return relayed[SRQParam](srq, "Query")
	}
	return query(&srq.object, "dat_srq_query",
		func(raw *C.DAT_SRQ_PARAM) C.DAT_RETURN { return C.srq_query(srq.h, raw) },
		func(raw *C.DAT_SRQ_PARAM) SRQParam {
			return SRQParam{
				IA:          handleAt(&raw.ia_handle),
				State:       SRQState(raw.srq_state),
				PZ:          handleAt(&raw.pz_handle),
				Attr:        SRQAttr{int(raw.max_recv_dtos), int(raw.max_recv_iov), int(raw.low_watermark)},
				Available:   int(raw.available_dto_count),
				Outstanding: int(raw.outstanding_dto_count),
			}
		})
}

// Resize changes the number of buffers that the queue can hold (dat_srq_resize).
func (srq *SRQ) Resize(length int) error {
	if srq.standIn {
		return srq.relay("Resize", length)
	}
	return srq.call("dat_srq_resize", func() C.DAT_RETURN { return C.srq_resize(srq.h, count(length)) })
}

// SetLowWatermark asks for one asynchronous event when fewer buffers are left (dat_srq_set_lw).
func (srq *SRQ) SetLowWatermark(mark int) error {
	if srq.standIn {
		return srq.relay("SetLowWatermark", mark)
	}
	return srq.call("dat_srq_set_lw", func() C.DAT_RETURN { return C.srq_set_lw(srq.h, count(mark)) })
}

// Close frees the queue (dat_srq_free).
func (srq *SRQ) Close() error {
	return srq.free("dat_srq_free", func() C.DAT_RETURN { return C.srq_free(srq.h) })
}
