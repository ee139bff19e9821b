package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strings"

	"github.com/daplharness/dtestx/internal/command/bench/measure"
	"github.com/daplharness/dtestx/internal/command/bench/verbs"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/session"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// DefaultPort is perftest's.
const DefaultPort = 18515

// Params tell a worker what to do.
type Params struct {
	session.Params
	// Plan is the client's. Of a server's only the test counts: if there is one, it serves no other.
	Plan measure.Plan
	// Verbs is true if this side opens no provider. Its target then names a device.
	Verbs bool
	// Tuning is this side's own.
	Tuning measure.Tuning
	// CPUs holds the core to which each role is pinned, if it is.
	CPUs map[ucm.Role]int
}

// event is what a worker tells the launcher. One field is set.
type event struct {
	Port    int                  `json:"waiting_on,omitempty"`
	Device  *result.ProviderInfo `json:"device,omitempty"`
	Opening *opening             `json:"opening,omitempty"`
	Row     *row                 `json:"row,omitempty"`
}

// opening is what the sides agreed on.
type opening struct {
	Plan   measure.Plan
	Places [2]string
}

// row is one sample of one size: both sides' figures, or the turns of a comparison with verbs.
type row struct {
	Size    int
	Samples [2]measure.Sample
	Turns   []turn
}

type side struct {
	*session.Session
	rank   *worker.Rank
	params Params
	peer   *measure.Peer
	// transport is set once the test has begun.
	transport verbs.Type
	// met is the address at which the peer found this side, if they met over TCP.
	met netip.Addr
}

var job = worker.Define("bench", func(_ context.Context, rank *worker.Rank, params Params) (struct{}, error) {
	s := &side{Session: session.Start(rank, params.Params), rank: rank, params: params}
	s.peer = &measure.Peer{Timeout: s.Timeout, Progress: s.Progress}
	go func() {
		rank.AwaitStop()
		s.peer.Interrupt()
	}()
	defer s.End()
	err, hint := s.run(), ""
	switch {
	case errors.Is(err, measure.ErrInterrupted):
		err = &link.UnfitError{Reason: err}
	case errors.Is(err, link.ErrTimeout) && s.UD:
		hint = "; a datagram may have been lost, and UD does not resend"
	case errors.Is(err, link.ErrTimeout) && s.transport == verbs.UC:
		hint = "; a packet may have been lost, and UC does not resend"
	}
	return struct{}{}, s.Explain(err, hint)
})

func (s *side) run() error {
	if cpu, pinned := s.params.CPUs[s.Role]; pinned {
		if err := pin(cpu); err != nil {
			return err
		}
	}
	if err := s.open(); err != nil {
		return err
	}
	if s.Meeting != nil {
		// The sides beat for as long as the plan lasts, so only each message is bounded, and not their sum.
		peer, err := s.Meet(math.MaxInt64, func(port int) { worker.Emit(s.rank, event{Port: port}) })
		if err != nil || peer.IsC() {
			return cmp.Or(err, errors.New("the peer is the C dtestx"))
		}
		local, _ := netip.ParseAddrPort(peer.Conn.LocalAddr().String())
		s.met = local.Addr().Unmap()
	}
	s.peer.Group = s.Group
	agreed, err := s.agree()
	if err == nil {
		err = s.sweep(s.Context(), agreed)
	}
	if err == nil {
		err = s.Close()
	}
	if err != nil {
		return err
	}
	return s.peer.Sync(s.Context(), "closed")
}

// open finds out before the wait for a peer whether this side has what it names.
func (s *side) open() error {
	if s.params.Verbs {
		s.Step("open the device")
		_, err := s.port()
		return err
	}
	if err := s.Open(link.NewPlain); err != nil {
		return err
	}
	return s.Listen()
}

func (s *side) sweep(ctx context.Context, agreed agreement) (err error) {
	plan := agreed.Plan
	s.transport, s.UD, s.Begun = plan.Type, plan.Type == verbs.UD, true
	s.Step("set up")
	if plan.Via == measure.ViaBoth {
		plan.Duration = (plan.Duration + turns - 1) / turns
	}
	meters := make([]*measure.Side, len(agreed.transports))
	for i, transport := range agreed.transports {
		if meters[i], err = measure.Prepare(ctx, s.peer, transport, plan, agreed.limits); err != nil {
			return err
		}
	}
	s.report(event{Opening: &agreed.opening})
	for count := 0; count < plan.Count || plan.Endless; count++ {
		for _, size := range plan.Sizes {
			s.Step(strings.TrimSuffix(fmt.Sprintf("%s at %d bytes", plan.Test, size), " at 0 bytes"))
			if err := s.sample(ctx, meters, size); err != nil {
				return err
			}
		}
	}
	s.Step("close")
	for _, meter := range meters {
		if err := meter.Finish(ctx); err != nil {
			return err
		}
	}
	return nil
}

// sample reports one row, or as much of it as there was before an interruption.
func (s *side) sample(ctx context.Context, meters []*measure.Side, size int) (err error) {
	r := row{Size: size}
	if len(meters) > 1 {
		r.Turns, err = takeTurns(ctx, s.peer, meters[0], meters[1], size)
	} else {
		r.Samples, err = meters[0].Measure(ctx, size)
	}
	if err == nil || errors.Is(err, measure.ErrInterrupted) && len(r.Turns) > 0 {
		s.report(event{Row: &r})
	}
	if err != nil {
		return err
	}
	return s.peer.Proceed(ctx)
}

// report passes on what both sides know, unless the other tells the same launcher.
func (s *side) report(e event) {
	if s.Meeting != nil || s.Role == ucm.Client {
		worker.Emit(s.rank, e)
	}
}
