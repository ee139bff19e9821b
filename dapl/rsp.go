package dapl

// #include "api.h"
// static DAT_RETURN rsp_create(handle ia, uint64_t qualifier, handle ep, handle evd, handle *rsp)
// { return DAT.rsp_create(H(ia), qualifier, H(ep), H(evd), HP(rsp)); }
// static DAT_RETURN rsp_query(handle rsp, DAT_RSP_PARAM *param)
// { return DAT.rsp_query(H(rsp), DAT_RSP_FIELD_ALL, param); }
// static DAT_RETURN rsp_free(handle rsp) { return DAT.rsp_free(H(rsp)); }
import "C"

// RSP is a reserved service point: it listens for one request, on behalf of one endpoint.
type RSP struct{ object }

// CreateRSP reserves ep for the first request to a qualifier, which arrives on evd (dat_rsp_create).
func (ia *IA) CreateRSP(qualifier uint64, ep *EP, evd *EVD) (*RSP, error) {
	if ia.standIn {
		return relayed[*RSP](ia, "CreateRSP", qualifier, ep, evd)
	}
	rsp, err := create[RSP](&ia.object, "dat_rsp_create", func(h *C.handle) C.DAT_RETURN {
		return C.rsp_create(ia.h, C.uint64_t(qualifier), handleOf(ep), handleOf(evd), h)
	}, ep, evd)
	tell(err, func(o observer) { o.Listening(rsp.Handle(), Handle(handleOf(evd)), qualifier, true) })
	return rsp, err
}

// RSPParam describes a reserved service point (DAT_RSP_PARAM).
type RSPParam struct {
	IA        Handle
	Qualifier uint64
	EVD       Handle
	EP        Handle
}

// Query describes the service point (dat_rsp_query).
func (rsp *RSP) Query() (RSPParam, error) {
	if rsp.standIn {
		return relayed[RSPParam](rsp, "Query")
	}
	return query(&rsp.object, "dat_rsp_query",
		func(raw *C.DAT_RSP_PARAM) C.DAT_RETURN { return C.rsp_query(rsp.h, raw) },
		func(raw *C.DAT_RSP_PARAM) RSPParam {
			return RSPParam{handleAt(&raw.ia_handle), uint64(raw.conn_qual), handleAt(&raw.evd_handle), handleAt(&raw.ep_handle)}
		})
}

// Close stops listening (dat_rsp_free).
func (rsp *RSP) Close() error {
	return rsp.free("dat_rsp_free", func() C.DAT_RETURN { return C.rsp_free(rsp.h) })
}
