package dapl

// #include "api.h"
// static DAT_RETURN evd_create(handle ia, DAT_COUNT length, handle cno, DAT_EVD_FLAGS flags, handle *evd)
// { return DAT.evd_create(H(ia), length, H(cno), flags, HP(evd)); }
// static DAT_RETURN evd_query(handle evd, DAT_EVD_PARAM *param)
// { return DAT.evd_query(H(evd), DAT_EVD_FIELD_ALL, param); }
// static DAT_RETURN evd_resize(handle evd, DAT_COUNT length) { return DAT.evd_resize(H(evd), length); }
// static DAT_RETURN evd_modify_cno(handle evd, handle cno) { return DAT.evd_modify_cno(H(evd), H(cno)); }
// static DAT_RETURN evd_enable(handle evd) { return DAT.evd_enable(H(evd)); }
// static DAT_RETURN evd_disable(handle evd) { return DAT.evd_disable(H(evd)); }
// static DAT_RETURN evd_set_unwaitable(handle evd) { return DAT.evd_set_unwaitable(H(evd)); }
// static DAT_RETURN evd_clear_unwaitable(handle evd) { return DAT.evd_clear_unwaitable(H(evd)); }
// static DAT_RETURN evd_free(handle evd) { return DAT.evd_free(H(evd)); }
// static DAT_RETURN evd_post(handle evd, uint32_t number, uintptr_t value)
// {
// 	DAT_EVENT event = {.event_number = number, .event_data.software_event_data.pointer = (void *)value};
// 	return DAT.evd_post_se(H(evd), &event);
// }
import "C"

// EVD is an event dispatcher: a queue of events.
type EVD struct{ object }

// CreateEVD creates a dispatcher for at least length events of the given streams. cno may be nil
// (dat_evd_create).
func (ia *IA) CreateEVD(length int, streams EVDFlags, cno *CNO) (*EVD, error) {
	if ia.standIn {
		return relayed[*EVD](ia, "CreateEVD", length, streams, cno)
	}
	evd, err := create[EVD](&ia.object, "dat_evd_create", func(h *C.handle) C.DAT_RETURN {
		return C.evd_create(ia.h, count(length), handleOf(cno), C.DAT_EVD_FLAGS(streams), h)
	}, cno)
	tell(err, func(o observer) { o.MadeEVD(ia.Handle(), evd) })
	return evd, err
}

// EVDParam describes a dispatcher (DAT_EVD_PARAM).
type EVDParam struct {
	IA      Handle
	Length  int
	State   EVDState
	CNO     Handle
	Streams EVDFlags
}

// Query describes the dispatcher (dat_evd_query).
func (evd *EVD) Query() (EVDParam, error) {
	if evd.standIn {
		return relayed[EVDParam](evd, "Query")
	}
	return query(&evd.object, "dat_evd_query",
		func(raw *C.DAT_EVD_PARAM) C.DAT_RETURN { return C.evd_query(evd.h, raw) },
		func(raw *C.DAT_EVD_PARAM) EVDParam {
			return EVDParam{
				IA:      handleAt(&raw.ia_handle),
				Length:  int(raw.evd_qlen),
				State:   EVDState(raw.evd_state),
				CNO:     handleAt(&raw.cno_handle),
				Streams: EVDFlags(raw.evd_flags),
			}
		})
}

// Resize changes the least length of the queue (dat_evd_resize).
func (evd *EVD) Resize(length int) error {
	if evd.standIn {
		return evd.relay("Resize", length)
	}
	return evd.call("dat_evd_resize", func() C.DAT_RETURN { return C.evd_resize(evd.h, count(length)) })
}

// ModifyCNO attaches the dispatcher to cno, or to none if that is nil (dat_evd_modify_cno).
func (evd *EVD) ModifyCNO(cno *CNO) error {
	if evd.standIn {
		return evd.relay("ModifyCNO", cno)
	}
	return evd.call("dat_evd_modify_cno", func() C.DAT_RETURN { return C.evd_modify_cno(evd.h, handleOf(cno)) }, cno)
}

// Enable lets events trigger the dispatcher's CNO (dat_evd_enable).
func (evd *EVD) Enable() error {
	if evd.standIn {
		return evd.relay("Enable")
	}
	return evd.call("dat_evd_enable", func() C.DAT_RETURN { return C.evd_enable(evd.h) })
}

// Disable stops events from triggering the dispatcher's CNO (dat_evd_disable).
func (evd *EVD) Disable() error {
	if evd.standIn {
		return evd.relay("Disable")
	}
	return evd.call("dat_evd_disable", func() C.DAT_RETURN { return C.evd_disable(evd.h) })
}

// SetUnwaitable makes current and future waits fail with ErrInvalidState (dat_evd_set_unwaitable).
func (evd *EVD) SetUnwaitable() error {
	if evd.standIn {
		return evd.relay("SetUnwaitable")
	}
	return evd.call("dat_evd_set_unwaitable", func() C.DAT_RETURN { return C.evd_set_unwaitable(evd.h) })
}

// ClearUnwaitable undoes SetUnwaitable (dat_evd_clear_unwaitable).
func (evd *EVD) ClearUnwaitable() error {
	if evd.standIn {
		return evd.relay("ClearUnwaitable")
	}
	return evd.call("dat_evd_clear_unwaitable", func() C.DAT_RETURN { return C.evd_clear_unwaitable(evd.h) })
}

// PostSoftware queues an EventSoftware that carries value (dat_evd_post_se).
func (evd *EVD) PostSoftware(value uintptr) error { return evd.post(EventSoftware, value) }

func (evd *EVD) post(number EventNumber, value uintptr) error {
	if evd.standIn && number == EventSoftware {
		return evd.relay("PostSoftware", value)
	}
	return evd.call("dat_evd_post_se", func() C.DAT_RETURN {
		return announced(func(o observer) ending { return o.Signalling(evd.Handle(), value) },
			func() C.DAT_RETURN { return C.evd_post(evd.h, C.uint32_t(number), C.uintptr_t(value)) })
	})
}

// Close frees the dispatcher (dat_evd_free).
func (evd *EVD) Close() error {
	return evd.free("dat_evd_free", func() C.DAT_RETURN { return C.evd_free(evd.h) })
}
