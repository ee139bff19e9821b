package dapl

// #include "api.h"
// static DAT_RETURN pz_create(handle ia, handle *pz) { return DAT.pz_create(H(ia), HP(pz)); }
// static DAT_RETURN pz_query(handle pz, DAT_PZ_PARAM *param) { return DAT.pz_query(H(pz), DAT_PZ_FIELD_ALL, param); }
// static DAT_RETURN pz_free(handle pz) { return DAT.pz_free(H(pz)); }
import "C"

// PZ is a protection zone: endpoints reach only the memory of their own zone.
type PZ struct{ object }

// CreatePZ creates a protection zone (dat_pz_create).
func (ia *IA) CreatePZ() (*PZ, error) {
	if ia.standIn {
		return relayed[*PZ](ia, "CreatePZ")
	}
	return create[PZ](&ia.object, "dat_pz_create", func(h *C.handle) C.DAT_RETURN { return C.pz_create(ia.h, h) })
}

// PZParam describes a protection zone (DAT_PZ_PARAM).
type PZParam struct{ IA Handle }

// Query describes the zone (dat_pz_query).
func (pz *PZ) Query() (PZParam, error) {
	return query(&pz.object, "dat_pz_query",
		func(raw *C.DAT_PZ_PARAM) C.DAT_RETURN { return C.pz_query(pz.h, raw) },
		func(raw *C.DAT_PZ_PARAM) PZParam { return PZParam{IA: handleAt(&raw.ia_handle)} })
}

// Close frees the zone (dat_pz_free).
func (pz *PZ) Close() error {
	return pz.free("dat_pz_free", func() C.DAT_RETURN { return C.pz_free(pz.h) })
}
