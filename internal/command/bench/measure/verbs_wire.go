package measure

import (
	"context"
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/command/bench/verbs"
	"github.com/daplharness/dtestx/link"
)

type verbsWire struct {
	*Verbs
	*Side
	device  *verbs.Device
	manager *verbs.Manager
	access  verbs.Access
	cqs     [2]*verbs.CQ
	qps     []*verbs.QP
	// lanes finds a lane by its QP's number. It is nil unless several share a receive queue.
	lanes      map[uint32]dapl.Handle
	registered uint64

	works [2 * batchSize]verbs.Work
	room  [batchSize]verbs.Completion
}

func (w *verbsWire) alloc(size int) (buffer, error) {
	w.registered += uint64(size)
	bytes, region, err := w.device.Alloc(size, w.access)
	if err != nil {
		return buffer{}, &link.RegisterError{Needed: w.registered, Cause: err}
	}
	return buffer{bytes, dapl.Segment{Address: region.Address, Key: region.LocalKey},
		dapl.RemoteSegment{Address: region.Address, Key: region.RemoteKey}}, nil
}

func (w *verbsWire) register(memory *dapl.Memory, size int) (registration, error) {
	bytes, free := memory.Bytes()[:size], w.device.Scope()
	before := now()
	region, err := w.device.Register(bytes, w.access)
	return registration{region.Address, region.Size, now() - before, free}, err
}

func (w *verbsWire) translate(works []dapl.Work) []verbs.Work {
	for i := range works {
		from, to := &works[i], &w.works[i]
		to.ID, to.Address, to.Length, to.Key = from.Cookie, from.Local.Address, from.Local.Length, from.Local.Key
		to.RemoteAddress, to.RemoteKey = from.Remote.Address, from.Remote.Key
		to.Opcode, to.Signalled = verbs.Send, from.Flags != dapl.CompletionSuppress
		switch from.Operation {
		case dapl.OpRDMAWrite:
			to.Opcode = verbs.Write
		case dapl.OpRDMARead:
			to.Opcode = verbs.Read
		case dapl.OpFetchAdd:
			to.Opcode, to.CompareAdd = verbs.FetchAdd, from.Operand
		case dapl.OpCmpSwap:
			to.Opcode, to.CompareAdd, to.Swap = verbs.CmpSwap, from.Compare, from.Operand
		}
	}
	return w.works[:len(works)]
}

func (w *verbsWire) post(endpoint int, works []dapl.Work) error {
	if works[0].Operation == dapl.OpReceive {
		return w.qps[endpoint].Receive(w.translate(works))
	}
	return w.qps[endpoint].Post(w.translate(works))
}

func (w *verbsWire) take(ctx context.Context, from queue, into []dapl.Completion, block bool) (int, error) {
	taken, err := w.cqs[from].Poll(w.room[:len(into)])
	if len(taken) == 0 && err == nil && block {
		taken, err = w.cqs[from].Wait(ctx, w.room[:len(into)])
	}
	for i, c := range taken {
		into[i].Cookie, into[i].Length = c.ID, c.Length
		if w.lanes == nil || from == requests || c.ID>>numberBits == controlLane {
			continue
		}
		var known bool
		if into[i].EP, known = w.lanes[c.QP]; !known {
			return 0, fmt.Errorf("a receive names the queue pair %#x, which is none of ours", c.QP)
		}
	}
	return len(taken), err
}

func (w *verbsWire) answer(works []dapl.Work, from queue, into []dapl.Completion) (int, error) {
	taken, err := w.qps[0].Answer(w.translate(works), w.cqs[from:], w.room[:], answerTries, cookie(1, 0))
	for i, c := range taken {
		into[i].Cookie, into[i].Length = c.ID, c.Length
	}
	return len(taken), err
}

func (w *verbsWire) close(ctx context.Context) error {
	if err := w.peer.Sync(ctx, "idle"); err != nil {
		return err
	}
	return w.device.Close()
}
