package dapl

// #include "agent.h"
// static DAT_RETURN cno_create(handle ia, int agent, handle *cno)
// { return DAT.cno_create(H(ia), dapl_go_agent(agent), HP(cno)); }
// static DAT_RETURN cno_modify_agent(handle cno, int agent)
// { return DAT.cno_modify_agent(H(cno), dapl_go_agent(agent)); }
// static DAT_RETURN cno_query(handle cno, DAT_CNO_PARAM *param)
// { return DAT.cno_query(H(cno), DAT_CNO_FIELD_ALL, param); }
// static int cno_agent(DAT_CNO_PARAM *param) { return dapl_go_agent_fd(param->proxy.agent); }
// static DAT_RETURN cno_wait(handle cno, DAT_TIMEOUT timeout, handle *evd)
// { return DAT.cno_wait(H(cno), timeout, HP(evd)); }
// static DAT_RETURN cno_free(handle cno) { return DAT.cno_free(H(cno)); }
import "C"

import (
	"context"
	"time"
)

// CNO is a consumer notification object: one place to wait for several dispatchers.
type CNO struct{ object }

// CreateCNO creates a notification object. agent may be nil (dat_cno_create).
func (ia *IA) CreateCNO(agent *Agent) (*CNO, error) {
	if agent.isClosed() {
		return nil, closedError("dat_cno_create")
	}
	if ia.standIn {
		return relayed[*CNO](ia, "CreateCNO", agent)
	}
	return create[CNO](&ia.object, "dat_cno_create", func(h *C.handle) C.DAT_RETURN {
		return C.cno_create(ia.h, C.int(agent.ID()), h)
	})
}

// ModifyAgent installs agent, or none if it is nil (dat_cno_modify_agent).
func (cno *CNO) ModifyAgent(agent *Agent) error {
	if cno.standIn {
		return cno.relay("ModifyAgent", agent)
	}
	if agent.isClosed() {
		return closedError("dat_cno_modify_agent")
	}
	return cno.call("dat_cno_modify_agent", func() C.DAT_RETURN { return C.cno_modify_agent(cno.h, C.int(agent.ID())) })
}

// CNOParam describes a notification object (DAT_CNO_PARAM).
type CNOParam struct {
	IA    Handle
	Proxy ProxyType
	// Agent is the ID of the installed agent, or NoAgent.
	Agent AgentID
}

// Query describes the notification object (dat_cno_query).
func (cno *CNO) Query() (CNOParam, error) {
	return query(&cno.object, "dat_cno_query",
		func(raw *C.DAT_CNO_PARAM) C.DAT_RETURN { return C.cno_query(cno.h, raw) },
		func(raw *C.DAT_CNO_PARAM) CNOParam {
			return CNOParam{IA: handleAt(&raw.ia_handle), Proxy: ProxyType(raw.proxy_type), Agent: AgentID(C.cno_agent(raw))}
		})
}

// Wait returns the handle of a dispatcher that triggered the CNO. Others may have events too. If ctx
// ends first, the error wraps its cause (dat_cno_wait).
//
// It waits in slices, and the stock providers lose a trigger that comes just as one ends. If every
// notification counts, use WaitRaw with a long timeout.
func (cno *CNO) Wait(ctx context.Context) (Handle, error) {
	var evd C.handle
	err := cno.waitInSlices(ctx, "dat_cno_wait", func(timeout C.DAT_TIMEOUT) C.DAT_RETURN {
		if cno.standIn {
			handle, err := cno.WaitRaw(time.Duration(timeout) * time.Microsecond)
			evd = C.handle(handle)
			return C.DAT_RETURN(Code(err))
		}
		return C.cno_wait(cno.h, timeout, &evd)
	}, func() {})
	return Handle(evd), err
}

// WaitRaw is exactly one dat_cno_wait, with the provider's own answer: a timeout is ErrQueueEmpty.
// A handle that the provider does not set has all bits set. Close does not wait for it to return.
func (cno *CNO) WaitRaw(timeout time.Duration) (Handle, error) {
	if cno.standIn {
		return relayed[Handle](cno, "WaitRaw", timeout)
	}
	evd := ^C.handle(0)
	err := cno.call("dat_cno_wait", func() C.DAT_RETURN { return C.cno_wait(cno.h, microseconds(timeout), &evd) })
	return Handle(evd), err
}

// Close frees the notification object (dat_cno_free).
func (cno *CNO) Close() error {
	return cno.free("dat_cno_free", func() C.DAT_RETURN { return C.cno_free(cno.h) })
}
