package mesh

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ud"
)

// resolve gets an address handle to every peer. The index in a request is the rank that is asked.
func (m *member) resolve(ctx context.Context) error {
	before, err := ledger.Snapshot()
	if err != nil {
		return err
	}
	figures := &m.seen.Figures
	figures.ResolveMicros = make([]int32, m.Size())
	var unresolved []int
	resolver := ud.Resolver{
		Events: m.Link.Events, Table: m.table, Timeout: m.Timeout,
		Accept: func(index uint32) (*dapl.EP, error) {
			return m.post.ep, link.Expect("the rank for which a request asks", int(index), m.Rank())
		},
		OnEvent: func(dapl.Event) { m.Link.Progress() },
		OnOutcome: func(route ud.Route, took time.Duration, err error) {
			if m.Link.Progress(); err != nil {
				unresolved = append(unresolved, int(route.Index))
				m.fail(m.Rank(), int(route.Index), Resolve, "%s", strings.ReplaceAll(err.Error(), "\n", "; "))
				return
			}
			figures.ResolveMicros[route.Index] = int32(min(max(took.Microseconds(), 1), math.MaxInt32))
		},
	}
	var routes []ud.Route
	for _, peer := range m.peers() {
		card := m.cards[peer]
		routes = append(routes, ud.Route{From: m.post.ep, To: card.Address, Qualifier: card.Qualifier, Index: uint32(peer)})
	}
	started := time.Now()
	if err := resolver.Resolve(ctx, routes...); err != nil {
		return err
	}
	figures.WireUpSeconds = time.Since(started).Seconds()
	all, err := shareWhileHandling(ctx, m, "unresolved", unresolved, m.Link.Events, resolver.Handle)
	if err != nil {
		return err
	}
	m.post.expect(m.Rank(), all)
	if err := resolver.Serve(ctx, len(m.post.missing)); err != nil {
		return err
	}
	after, err := ledger.Snapshot()
	figures.HeapPerPeer = float64(after.Since(before)[harness.HeapBytes]) / float64(m.Size()-1)
	return err
}
