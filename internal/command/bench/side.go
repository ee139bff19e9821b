package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/daplharness/dtestx/internal/command/bench/measure"
	"github.com/daplharness/dtestx/internal/proc/worker"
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
	// CPUs holds the core to which each role is pinned, if it is.
	CPUs map[ucm.Role]int
}

// event is what a worker tells the launcher. One field is set.
type event struct {
	Port    int      `json:"waiting_on,omitempty"`
	Opening *opening `json:"opening,omitempty"`
	Row     *row     `json:"row,omitempty"`
}

// opening is what the sides agreed on.
type opening struct {
	Plan  measure.Plan
	Cards []card
}

type row struct {
	Size    int
	Samples [2]measure.Sample
}

type side struct {
	*session.Session
	rank   *worker.Rank
	params Params
}

var job = worker.Define("bench", func(_ context.Context, rank *worker.Rank, params Params) (struct{}, error) {
	s := side{session.Start(rank, params.Params), rank, params}
	defer s.End()
	err, hint := s.run(), ""
	if s.Begun && s.UD && errors.Is(err, link.ErrTimeout) {
		hint = "; a datagram may have been lost, and UD does not resend"
	}
	return struct{}{}, s.Explain(err, hint)
})

func (s side) run() error {
	if cpu, pinned := s.params.CPUs[s.Role]; pinned {
		if err := pin(cpu); err != nil {
			return err
		}
	}
	if err := s.Open(link.NewPlain); err != nil {
		return err
	}
	if err := s.Listen(); err != nil {
		return err
	}
	if s.Meeting != nil {
		// The sides beat for as long as the plan lasts, so only each message is bounded, and not their sum.
		peer, err := s.Meet(math.MaxInt64, func(port int) { worker.Emit(s.rank, event{Port: port}) })
		if err != nil || peer.IsC() {
			return cmp.Or(err, errors.New("the peer is the C dtestx"))
		}
	}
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
	return s.Link.Sync(s.Context(), "closed", 0)
}

func (s side) sweep(ctx context.Context, agreed opening) error {
	plan := agreed.Plan
	s.UD, s.Begun = plan.UD, true
	s.Step("set up")
	meter, err := measure.Prepare(ctx, s.Link, s.IA, plan, agreed.Cards[s.Role.Other()].Limits)
	if err != nil {
		return err
	}
	s.report(event{Opening: &agreed})
	for range plan.Count {
		for _, size := range plan.Sizes {
			s.Step(strings.TrimSuffix(fmt.Sprintf("%s at %d bytes", plan.Test, size), " at 0 bytes"))
			samples, err := meter.Measure(ctx, size)
			if err != nil {
				return err
			}
			s.report(event{Row: &row{size, samples}})
		}
	}
	s.Step("close")
	return meter.Finish(ctx)
}

// report passes on what both sides know, unless the other tells the same launcher.
func (s side) report(e event) {
	if s.Meeting != nil || s.Role == ucm.Client {
		worker.Emit(s.rank, e)
	}
}
