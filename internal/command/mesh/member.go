package mesh

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
	"github.com/daplharness/dtestx/ud"
)

// card is how to reach a rank.
type card struct {
	Address   []byte `json:"a"`
	Qualifier uint64 `json:"q"`
}

// member is one rank's part of the test.
type member struct {
	harness.Group
	Params
	snapshot harness.Snapshotter
	begin    func(Phase)

	link  *link.Link
	cards []card
	table *ud.Table
	post  *postOffice
	seen  observations
}

func (m *member) fail(from, to int, phase Phase, format string, args ...any) {
	m.seen.Failures = append(m.seen.Failures, PairFailure{From: from, To: to, Phase: phase, Reason: fmt.Sprintf(format, args...)})
}

// peers lists the other ranks, starting after this one, so that no rank is everyone's first.
func (m *member) peers() []int {
	peers := make([]int, m.Size()-1)
	for i := range peers {
		peers[i] = (m.Rank() + 1 + i) % m.Size()
	}
	return peers
}

// run plays the rank on an open adapter. An error ends the whole mesh.
func (m *member) run(ctx context.Context, ia *dapl.IA, qualifier uint64) (err error) {
	if m.link, err = link.New(ia, ucm.Server, m.Timeout, link.Observer{}); err != nil {
		return err
	}
	if err := m.link.Listen(qualifier); err != nil {
		return err
	}
	if m.post, err = newPostOffice(m.link, m.Size()); err != nil {
		return err
	}
	m.table = ud.NewTable(m.link.Attributes.IA.ExtensionVersion)
	m.link.Own(m.table)
	if m.cards, err = share(ctx, m, "addresses", card{m.link.Attributes.IA.Address.Bytes(), qualifier}); err != nil {
		return err
	}
	steps := map[Phase]func(context.Context) error{Resolve: m.resolve, Datagrams: m.exchangeDatagrams, Counter: m.count, Free: m.free}
	for _, phase := range phases {
		m.begin(phase)
		if err := steps[phase](ctx); err != nil {
			return err
		}
	}
	return nil
}

func (m *member) free(ctx context.Context) error {
	if err := m.Barrier(ctx, "free"); err != nil {
		return err
	}
	if err := m.link.Close(); err != nil {
		return err
	}
	var usage unix.Rusage
	if err := unix.Getrusage(unix.RUSAGE_SELF, &usage); err != nil {
		return err
	}
	figures := &m.seen.Figures
	figures.Frees, figures.CPUSeconds = m.table.Frees, time.Duration(usage.Utime.Nano()+usage.Stime.Nano()).Seconds()
	figures.PeakRSS = peakRSS()
	return nil
}

// connect asks a rank for a connection or an address handle. Our own deadlines cover the wait,
// since the providers ignore the timeout of a datagram connect.
func (m *member) connect(ep *dapl.EP, to, index int) error {
	address, err := dapl.AddressFromBytes(m.cards[to].Address)
	if err != nil {
		return err
	}
	return ep.Connect(address, m.cards[to].Qualifier, dapl.Forever, link.IndexData(uint32(index)))
}

// share contributes a value, and returns every rank's.
func share[V any](ctx context.Context, group harness.Group, name string, value V) ([]V, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	all, err := group.Exchange(ctx, name, encoded)
	if err != nil {
		return nil, err
	}
	values := make([]V, len(all))
	for rank, data := range all {
		if err := json.Unmarshal(data, &values[rank]); err != nil {
			return nil, fmt.Errorf("%s of rank %d: %w", name, rank, err)
		}
	}
	return values, nil
}

// shareWhileHandling is share, during which the events of evd go to handle: the ranks that are
// not there yet may still need this one.
func shareWhileHandling[V any](ctx context.Context, group harness.Group, name string, value V, evd *dapl.EVD, handle func(dapl.Event) error) ([]V, error) {
	var values []V
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	shared := make(chan error, 1)
	go func() {
		defer stop()
		var err error
		values, err = share(ctx, group, name, value)
		shared <- err
	}()
	for {
		event, err := evd.Wait(waiting)
		if err != nil && waiting.Err() != nil {
			err = <-shared
			return values, err
		}
		if err == nil {
			err = handle(event)
		}
		if err != nil {
			return nil, err
		}
	}
}

// handleUntil passes the events of evd to handle until done, or until none has come for quiet.
func handleUntil(ctx context.Context, evd *dapl.EVD, quiet time.Duration, done func() bool, handle func(dapl.Event) error) error {
	for !done() {
		event, err := link.Await(ctx, evd, quiet, "an event")
		if errors.Is(err, link.ErrTimeout) {
			return nil
		}
		if err == nil {
			err = handle(event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
