package ud_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/test/testenv"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
	"github.com/daplharness/dtestx/ud"
)

func TestMain(m *testing.M) { testenv.MainOnFabric(m) }

// onBothSides runs play on two links that listen and have joined each other.
func onBothSides(play func(harness.Group, *link.Link) error) {
	testenv.Ranks(2, "soft-ucm", func(group harness.Group, ia *dapl.IA) (err error) {
		l, err := link.New(ia, ucm.Role(group.Rank()), time.Minute, link.Observer{})
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, l.Close()) }()
		if err := l.Listen(4700 + uint64(group.Rank())); err != nil {
			return err
		}
		if err := l.Join(group.Context(), group); err != nil {
			return err
		}
		return play(group, l)
	})
}

func ExampleRun() {
	onBothSides(func(group harness.Group, l *link.Link) error {
		frees, err := ud.Run(group.Context(), l, ud.Options{Endpoints: 4, Multi: true, Bytes: 256})
		if l.Role == ucm.Client {
			fmt.Println("ah_free:", frees.AH)
		}
		return err
	})
	// Output: ah_free: 8 called, 8 succeeded
}

// The client resolves the server's endpoint, and finds the address handle in its table.
func ExampleResolver() {
	onBothSides(func(group harness.Group, l *link.Link) error {
		ctx := group.Context()
		queues, err := l.CreateQueues(1, 1)
		if err != nil {
			return err
		}
		attr := dapl.EPAttr{Service: dapl.ServiceUD, MaxMessageSize: 256, MaxRequestDTOs: 1, MaxRecvDTOs: 1}
		ep, err := l.CreateEP(queues, attr)
		if err != nil {
			return err
		}
		table := ud.NewTable(l.Attributes.IA.ExtensionVersion)
		l.Own(table)
		resolver := ud.Resolver{Events: l.Events, Table: table, Timeout: l.Timeout}
		if l.Role == ucm.Server {
			resolver.Accept = func(uint32) (*dapl.EP, error) { return ep, nil }
			err = resolver.Serve(ctx, 1)
		} else {
			err = resolver.Resolve(ctx, ud.Route{From: ep, To: l.Peer, Qualifier: l.PeerQualifier, Index: 7})
			_, found := table.Lookup(ep, 7)
			fmt.Println("resolved:", found)
		}
		if err != nil {
			return err
		}
		return group.Barrier(ctx, "resolved")
	})
	// Output: resolved: true
}

// Rank 1 resolves rank 0 again and again, and each frees what that gave it. To trust the report's
// growth, give each rank a process of its own: a snapshot covers the whole process.
func ExampleLifecycle() {
	scenario := ud.Lifecycle{Active: ud.Safe, Passive: ud.Safe, Cycles: 2, Resolutions: 3}
	testenv.Ranks(2, "soft-ucm", func(group harness.Group, ia *dapl.IA) error {
		member := ud.Member{IA: ia, Group: group, Snapshot: ledger.Snapshot, Qualifier: 4711, Timeout: time.Minute}
		report, err := scenario.Run(group.Context(), member)
		if group.Rank() == 1 {
			fmt.Println(report.Resolutions, "measured; cm_free:", report.Frees.CM)
		}
		return err
	})
	// Output: 6 measured; cm_free: 9 called, 9 succeeded
}
