package mesh

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/session"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ud"
)

// card is how to reach a rank.
type card struct {
	Address   dapl.Address `json:"a"`
	Qualifier uint64       `json:"q"`
}

// member is one rank's part of the test.
type member struct {
	*session.Session
	params Params
	cards  []card
	table  *ud.Table
	post   *postOffice
	seen   observations
}

func (m *member) Rank() int { return m.Group.Rank() }
func (m *member) Size() int { return m.Group.Size() }

func (m *member) fail(from, to int, phase Phase, format string, args ...any) {
	m.seen.Failures = append(m.seen.Failures, PairFailure{from, to, phase, fmt.Sprintf(format, args...)})
}

// reached notes how long it took to reach a peer.
func (m *member) reached(peer int, took time.Duration) {
	m.seen.Figures.ResolveMicros[peer] = int32(min(max(took.Microseconds(), 1), math.MaxInt32))
}

// wireUp runs the phase in which the rank reaches its peers, and measures what that costs.
func (m *member) wireUp(ctx context.Context, reach, settle func() error) error {
	before, err := ledger.Snapshot()
	if err != nil {
		return err
	}
	// No peer may ask before this rank is ready and has measured.
	if _, err := session.Share(ctx, m.Session, "prepared", true); err != nil {
		return err
	}
	started, figures := time.Now(), &m.seen.Figures
	if err := reach(); err != nil {
		return err
	}
	figures.WireUpSeconds = time.Since(started).Seconds()
	if err := settle(); err != nil {
		return err
	}
	after, err := ledger.Snapshot()
	figures.HeapPerPeer = float64(after.Since(before)[harness.HeapBytes]) / float64(m.Size()-1)
	return err
}

// peers lists the other ranks, starting after this one, so that no rank is everyone's first.
func (m *member) peers() []int {
	peers := make([]int, m.Size()-1)
	for i := range peers {
		peers[i] = (m.Rank() + 1 + i) % m.Size()
	}
	return peers
}

// run plays the rank. An error ends the whole mesh.
func (m *member) run(ctx context.Context) (err error) {
	newLink := link.NewPlain
	if m.UD = !m.params.RC; m.UD {
		newLink = link.New
	}
	if err := m.Open(newLink); err != nil {
		return err
	}
	m.Begun, m.seen.Figures.ResolveMicros = true, make([]int32, m.Size())
	if err := m.Listen(); err != nil {
		return err
	}
	m.table = ud.NewTable(m.Link.Attributes.IA.ExtensionVersion)
	web := &web{member: m}
	plays := map[Phase]func(context.Context) error{
		Resolve: m.resolve, Datagrams: m.exchangeDatagrams, Connect: web.connect, Transfers: web.transfer,
		Counter: m.count, Free: m.free,
	}
	own := card{m.Link.Attributes.IA.Address, m.Link.Qualifier()}
	m.cards, err = session.Share(ctx, m.Session, "addresses", own)
	for _, phase := range m.params.phases() {
		if err == nil {
			m.Step(string(phase))
			err = plays[phase](ctx)
		}
	}
	return err
}

func (m *member) free(ctx context.Context) error {
	if _, err := session.Share(ctx, m.Session, "free", true); err != nil {
		return err
	}
	if err := m.Close(); err != nil {
		return err
	}
	var usage unix.Rusage
	if err := unix.Getrusage(unix.RUSAGE_SELF, &usage); err != nil {
		return err
	}
	figures := &m.seen.Figures
	figures.CPUSeconds = time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	figures.Frees, figures.PeakRSS = m.table.Frees, peakRSS()
	return nil
}

// shareWhileHandling is share, during which the events of evd go to handle: the ranks that are
// not there yet may still need this one.
func shareWhileHandling[V any](ctx context.Context, m *member, name string, value V, evd *dapl.EVD,
	handle func(dapl.Event) error) ([]V, error) {
	var values []V
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	shared := make(chan error, 1)
	go func() {
		defer stop()
		var err error
		values, err = session.Share(ctx, m.Session, name, value)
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
func (m *member) handleUntil(ctx context.Context, evd *dapl.EVD, quiet time.Duration, done func() bool,
	handle func(dapl.Event) error) error {
	for !done() {
		m.Link.Progress()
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
