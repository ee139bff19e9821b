package measure

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/command/bench/verbs"
	"github.com/daplharness/dtestx/ucm"
)

// verbsCard is what a side tells its peer of its port and endpoints.
type verbsCard struct {
	Address verbs.Address
	Areas   []dapl.RemoteSegment
	QPs     []verbs.Card
}

func (w *verbsWire) connect(ctx context.Context, areas []dapl.RemoteSegment) ([]dapl.RemoteSegment, error) {
	configs, err := w.createQueues()
	if err != nil {
		return nil, err
	}
	own := verbsCard{Address: w.device.Address, Areas: areas, QPs: make([]verbs.Card, len(configs))}
	w.qps = make([]*verbs.QP, len(configs))
	for i, config := range configs {
		if w.peer.Progress(); w.plan.CM && config.Type == verbs.RC {
			continue
		}
		if w.qps[i], err = w.device.CreateQP(config); err != nil {
			return nil, err
		}
		own.QPs[i] = w.qps[i].Card()
	}
	theirs, err := Swap(ctx, w.peer, "queue pairs", own)
	if err != nil {
		return nil, err
	}
	if len(theirs.Areas) != len(own.Areas) || len(theirs.QPs) != len(own.QPs) {
		return nil, fmt.Errorf("the peer describes %d queue pairs, expected %d", len(theirs.QPs), len(own.QPs))
	}
	if w.plan.CM {
		err = w.connectManaged(ctx, configs)
	}
	for i := 0; i < len(configs) && !w.plan.CM && err == nil; i++ {
		w.peer.Progress()
		err = w.qps[i].Connect(theirs.Address, theirs.QPs[i])
	}
	if err == nil && w.plan.pooled() && w.plan.Endpoints > 1 {
		w.lanes = map[uint32]dapl.Handle{}
		for i, qp := range w.qps[:w.plan.Endpoints] {
			w.lanes[qp.Card().Inbound] = dapl.Handle(i)
		}
	}
	return theirs.Areas, err
}

// createQueues makes what the endpoints share, and describes each.
func (w *verbsWire) createQueues() ([]verbs.Config, error) {
	plan := w.plan
	err := w.createCQs(plan.queueLengths())
	lane, control := w.config(plan.Type), w.config(w.control)
	lane.SendDepth, lane.ReceiveDepth, lane.Inline = plan.TxDepth*plan.worksEach(), max(plan.RxDepth, 1), w.Inline
	control.SendDepth, control.ReceiveDepth = controlDepth, controlDepth
	if err == nil && plan.pooled() {
		lane.SRQ, err = w.device.CreateSRQ(plan.Type, plan.Endpoints*lane.ReceiveDepth, lane.Receives)
	}
	return append(slices.Repeat([]verbs.Config{lane}, plan.Endpoints), control), err
}

func (w *verbsWire) createCQs(forRequests, forReceives int) (err error) {
	if w.cqs[requests], err = w.device.CreateCQ(forRequests, w.plan.Events); err == nil {
		w.cqs[receives], err = w.device.CreateCQ(forReceives, w.plan.Events)
	}
	return err
}

// connectManaged has the client dial each RC connection. For datagrams each side looks up the other in turn.
func (w *verbsWire) connectManaged(ctx context.Context, configs []verbs.Config) error {
	pass := func(dialer ucm.Role, from, to int) error {
		work, err := w.meet(ctx, dialer, verbs.Batch{Configs: configs[from:to], QPs: w.qps[from:to],
			Window: connectWindow, Progress: w.peer.Progress, Took: func(time.Duration) {}})
		if err != nil {
			return err
		}
		ctx, cancel := w.patiently(ctx, "a connection")
		defer cancel()
		return work(ctx)
	}
	lanes := w.plan.Endpoints
	if w.plan.Type == verbs.RC {
		return pass(ucm.Client, 0, lanes+1)
	}
	if err := pass(ucm.Client, lanes, lanes+1); err != nil {
		return err
	}
	if err := pass(ucm.Client, 0, lanes); err != nil {
		return err
	}
	return pass(ucm.Server, 0, lanes)
}

// meet has the side that is not the dialer listen, and returns this side's part in a batch. The swap keeps a
// request from reaching a side that is still busy with the last batch.
func (w *verbsWire) meet(ctx context.Context, dialer ucm.Role, b verbs.Batch) (func(context.Context) error, error) {
	var own netip.AddrPort
	var err error
	if w.role != dialer {
		if own, err = w.manager.Listen(b.Configs[0].Type, b.Configs[0].TOS); err != nil {
			return nil, err
		}
	}
	theirs, err := Swap(ctx, w.peer, "listener", own)
	if w.role != dialer {
		return func(ctx context.Context) error { return w.manager.Accept(ctx, b) }, err
	}
	return func(ctx context.Context) error { return w.manager.Dial(ctx, theirs, b) }, err
}

// batch times librdmacm. The UD look-ups all serve one QP.
func (w *verbsWire) batch(ctx context.Context, count int) (Sample, error) {
	free := w.device.Scope()
	if err := w.createCQs(controlDepth, controlDepth); err != nil {
		return Sample{}, err
	}
	config := w.config(w.plan.Type)
	var qp *verbs.QP
	var err error
	if w.plan.Test == Resolve {
		if qp, err = w.device.CreateQP(config); err != nil {
			return Sample{}, err
		}
	}
	work, err := w.meet(ctx, ucm.Client, verbs.Batch{
		Configs: slices.Repeat([]verbs.Config{config}, count), QPs: slices.Repeat([]*verbs.QP{qp}, count),
		Window: w.plan.TxDepth, Progress: func() { w.pulse.Add(1) }, Took: w.recorder.record,
	})
	if err != nil {
		return Sample{}, err
	}
	sample, err := w.timed(ctx, count, work)
	if err != nil {
		return sample, err
	}
	return sample, cmp.Or(free(), w.peer.Sync(ctx, "disconnected"))
}
