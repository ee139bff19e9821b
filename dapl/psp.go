package dapl

// #include "api.h"
// static DAT_RETURN psp_create(handle ia, uint64_t qualifier, handle evd, DAT_PSP_FLAGS flags, handle *psp)
// { return DAT.psp_create(H(ia), qualifier, H(evd), flags, HP(psp)); }
// static DAT_RETURN psp_create_any(handle ia, DAT_CONN_QUAL *qualifier, handle evd, DAT_PSP_FLAGS flags, handle *psp)
// { return DAT.psp_create_any(H(ia), qualifier, H(evd), flags, HP(psp)); }
// static DAT_RETURN psp_query(handle psp, DAT_PSP_PARAM *param)
// { return DAT.psp_query(H(psp), DAT_PSP_FIELD_ALL, param); }
// static DAT_RETURN psp_free(handle psp) { return DAT.psp_free(H(psp)); }
import "C"

// PSP is a public service point: it listens for any number of connection requests.
type PSP struct {
	object
	qualifier uint64
}

// CreatePSP listens on a qualifier. Requests arrive on evd (dat_psp_create).
func (ia *IA) CreatePSP(qualifier uint64, evd *EVD, flags PSPFlags) (*PSP, error) {
	if ia.standIn {
		return listenRelayed(ia, "CreatePSP", qualifier, evd, flags)
	}
	psp, err := create[PSP](&ia.object, "dat_psp_create", func(h *C.handle) C.DAT_RETURN {
		return C.psp_create(ia.h, C.uint64_t(qualifier), handleOf(evd), C.DAT_PSP_FLAGS(flags), h)
	}, evd)
	if err == nil {
		psp.qualifier = qualifier
	}
	tell(err, func(o observer) { o.Listening(psp.Handle(), Handle(handleOf(evd)), psp.qualifier, false) })
	return psp, err
}

// CreatePSPAny listens on a qualifier of the provider's choice (dat_psp_create_any).
func (ia *IA) CreatePSPAny(evd *EVD, flags PSPFlags) (*PSP, error) {
	if ia.standIn {
		return listenRelayed(ia, "CreatePSPAny", evd, flags)
	}
	var qualifier C.DAT_CONN_QUAL
	psp, err := create[PSP](&ia.object, "dat_psp_create_any", func(h *C.handle) C.DAT_RETURN {
		return C.psp_create_any(ia.h, &qualifier, handleOf(evd), C.DAT_PSP_FLAGS(flags), h)
	}, evd)
	if err == nil {
		psp.qualifier = uint64(qualifier)
	}
	tell(err, func(o observer) { o.Listening(psp.Handle(), Handle(handleOf(evd)), psp.qualifier, false) })
	return psp, err
}

// Qualifier returns the qualifier that the service point was created with.
func (psp *PSP) Qualifier() uint64 { return psp.qualifier }

// PSPParam describes a public service point (DAT_PSP_PARAM).
type PSPParam struct {
	IA        Handle
	Qualifier uint64
	EVD       Handle
	Flags     PSPFlags
}

// Query describes the service point (dat_psp_query).
func (psp *PSP) Query() (PSPParam, error) {
	if psp.standIn {
		return relayed[PSPParam](psp, "Query")
	}
	return query(&psp.object, "dat_psp_query",
		func(raw *C.DAT_PSP_PARAM) C.DAT_RETURN { return C.psp_query(psp.h, raw) },
		func(raw *C.DAT_PSP_PARAM) PSPParam {
			return PSPParam{handleAt(&raw.ia_handle), uint64(raw.conn_qual), handleAt(&raw.evd_handle), PSPFlags(raw.psp_flags)}
		})
}

// Close stops listening (dat_psp_free).
func (psp *PSP) Close() error {
	return psp.free("dat_psp_free", func() C.DAT_RETURN { return C.psp_free(psp.h) })
}
