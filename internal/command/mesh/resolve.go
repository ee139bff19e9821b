package mesh

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ud"
)

// routeIndex is the private data of a resolution, which names both of its ranks.
func routeIndex(from, to int) uint32 { return uint32(from*MaxRanks + to) }

// resolve gets an address handle to every peer.
func (m *member) resolve(ctx context.Context) (err error) {
	if m.post, err = newPostOffice(m.Link, m.Size()); err != nil {
		return err
	}
	m.Link.Own(m.table)
	var unresolved []int
	resolvedBy := map[int]bool{}
	resolver := ud.Resolver{
		Events: m.Link.Events, Table: m.table, Timeout: m.Timeout,
		Accept: func(index uint32) (*dapl.EP, error) {
			return m.post.ep, link.Expect("the rank for which a request asks", int(index%MaxRanks), m.Rank())
		},
		OnEvent: func(event dapl.Event) {
			m.Link.Progress()
			index, err := link.Index(event.Connection.PrivateData)
			if err == nil && event.Number == dapl.EventUDEstablished && event.Extension.Type == dapl.ExtUDPassiveRemoteAH {
				resolvedBy[int(index/MaxRanks)] = true
			}
		},
		OnOutcome: func(route ud.Route, took time.Duration, err error) {
			m.Link.Progress()
			if peer := int(route.Index % MaxRanks); err == nil {
				m.reached(peer, took)
			} else {
				unresolved = append(unresolved, peer)
				m.fail(m.Rank(), peer, Resolve, "%s", strings.ReplaceAll(err.Error(), "\n", "; "))
			}
		},
	}
	var routes []ud.Route
	for _, peer := range m.peers() {
		card := m.cards[peer]
		index := routeIndex(m.Rank(), peer)
		routes = append(routes, ud.Route{From: m.post.ep, To: card.Address, Qualifier: card.Qualifier, Index: index})
	}
	return m.wireUp(ctx, func() error { return resolver.Resolve(ctx, routes...) }, func() error {
		all, err := shareWhileHandling(ctx, m, "unresolved", unresolved, m.Link.Events, resolver.Handle)
		if err != nil {
			return err
		}
		// A pair has resolved only when this end says so too.
		m.post.expect(m.Rank(), all)
		owed := slices.Sorted(maps.Keys(m.post.missing))
		err = m.handleUntil(ctx, m.Link.Events, m.Timeout, func() bool {
			owed = slices.DeleteFunc(owed, func(from int) bool { return resolvedBy[from] })
			return len(owed) == 0
		}, resolver.Handle)
		for _, from := range owed {
			m.fail(from, m.Rank(), Resolve, "the first got an address handle, but the second no event within %v", m.Timeout)
		}
		return err
	})
}
