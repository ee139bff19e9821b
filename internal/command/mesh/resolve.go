package mesh

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ud"
)

// resolution is the state of the first phase. The index in a request is the rank that is asked.
type resolution struct {
	*member
	// asked has the start of each unanswered resolution, by peer.
	asked map[int]time.Time
	// refusal is the latest refusal. Its event does not say whose it is.
	refusal string
	// established counts the peers' resolutions of this rank.
	established int
}

func (m *member) resolve(ctx context.Context) error {
	before, err := m.snapshot()
	if err != nil {
		return err
	}
	r := &resolution{member: m, asked: map[int]time.Time{}}
	m.seen.Figures.ResolveMicros = make([]int32, m.Size())
	started := time.Now()
	if err := r.askAll(ctx); err != nil {
		return err
	}
	m.seen.Figures.WireUpSeconds = time.Since(started).Seconds()

	var unresolved []int
	for _, failure := range m.seen.Failures {
		unresolved = append(unresolved, failure.To)
	}
	all, err := shareWhileHandling(ctx, m, "unresolved", unresolved, m.link.Events, r.handle)
	if err != nil {
		return err
	}
	m.post.expect(m.Rank(), all)
	due := len(m.post.missing)
	if err := handleUntil(ctx, m.link.Events, m.Timeout, func() bool { return r.established >= due }, r.handle); err != nil {
		return err
	}
	if r.established < due {
		return fmt.Errorf("%d ranks resolved this one, but it got only %d established events", due, r.established)
	}
	after, err := m.snapshot()
	m.seen.Figures.HeapPerPeer = float64(after.Since(before)[harness.HeapBytes]) / float64(m.Size()-1)
	return err
}

func (r *resolution) askAll(ctx context.Context) error {
	for peers := r.peers(); len(peers) > 0 || len(r.asked) > 0; {
		for ; len(peers) > 0 && len(r.asked) < ud.MaxOutstanding; peers = peers[1:] {
			if err := r.connect(r.post.ep, peers[0], peers[0]); err != nil {
				r.fail(r.Rank(), peers[0], Resolve, "%v", err)
			} else {
				r.asked[peers[0]] = time.Now()
			}
		}
		// Only silence ends a resolution, so a rank that is merely behind with its events fails no pair.
		waiting := len(r.asked)
		if err := handleUntil(ctx, r.link.Events, r.Timeout, func() bool { return waiting == 0 || len(r.asked) < waiting }, r.handle); err != nil {
			return err
		}
		if len(r.asked) == waiting {
			for peer := range r.asked {
				r.fail(r.Rank(), peer, Resolve, "no address handle within %v%s", r.Timeout, r.refusal)
			}
			clear(r.asked)
		}
	}
	return nil
}

func (r *resolution) handle(event dapl.Event) error {
	switch {
	case event.Number == dapl.EventUDRequest:
		return r.accept(event.Request.CR)
	case event.Number != dapl.EventUDEstablished:
		r.refusal = fmt.Sprintf("; the provider reported %v", event.Number)
		return nil
	case event.Extension.RemoteAH.AH == 0:
		return errors.New("an established event has no address handle")
	case event.Extension.Type == dapl.ExtUDPassiveRemoteAH:
		r.established++
		return r.table.Discard(r.post.ep, event.Extension)
	}
	index, err := link.Index(event.Connection.PrivateData)
	if err != nil {
		return err
	}
	started, waiting := r.asked[int(index)]
	if !waiting { // It has been given up already.
		return r.table.Discard(r.post.ep, event.Extension)
	}
	delete(r.asked, int(index))
	r.seen.Figures.ResolveMicros[index] = int32(min(max(time.Since(started).Microseconds(), 1), math.MaxInt32))
	return r.table.Keep(r.post.ep, index, event.Extension)
}

func (r *resolution) accept(request *dapl.CR) error {
	index, err := link.RequestedIndex(request)
	if err == nil {
		err = link.Expect("the rank for which a request asks", int(index), r.Rank())
	}
	if err != nil {
		return errors.Join(err, request.Reject(nil))
	}
	return request.Accept(r.post.ep, link.IndexData(index))
}
