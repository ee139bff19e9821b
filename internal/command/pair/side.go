package pair

import (
	"context"
	"errors"

	"github.com/daplharness/dtestx/atomics"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/session"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
	"github.com/daplharness/dtestx/ud"
)

// controlLimit is the most that a peer may send after the exchange, in all.
const controlLimit = 1 << 20

// Record is what one side did.
type Record struct {
	Role string `json:"role"`
	// WithC is true if the peer was the C tool.
	WithC bool `json:"peer_is_c_tool"`
	// Tests and Frees are those of the last cycle.
	Tests []atomics.Outcome `json:"tests,omitempty"`
	Frees *ud.Frees         `json:"frees,omitempty"`
	// Growth is how much more the process held after each cycle than before it.
	Growth []harness.Growth `json:"growth,omitempty"`
}

// announcement tells the launcher which test runs, since a server may take its client's.
type announcement struct {
	Test *Test `json:"test"`
}

// side is one cycle of one side.
type side struct {
	*session.Session
	rank   *worker.Rank
	params Params
	// test is that of params, until a server takes its client's.
	test   Test
	record *Record
}

var job = worker.Define("side", func(_ context.Context, rank *worker.Rank, params Params) (record Record, err error) {
	for cycle := 0; cycle < params.Cycles && err == nil; cycle++ {
		before, unwatched := ledger.Snapshot()
		s := &side{session.Start(rank, params.Params), rank, params, params.Test, &record}
		s.UD, s.Muted = s.test.UD(), cycle > 0
		if err = s.run(); err != nil {
			err = s.Explain(err, s.hintsAboutC())
			if err := s.Close(); err != nil {
				s.Detailf("while closing: %v", err)
			}
		}
		s.End()
		if after, err := ledger.Snapshot(); unwatched == nil && err == nil {
			record.Growth = append(record.Growth, after.Since(before))
		}
	}
	return record, err
})

func (s *side) run() (err error) {
	if err := s.prepare(); err != nil {
		return err
	}
	s.Begun, s.record.WithC = true, s.Link.WithC()
	if s.test.UD() {
		s.record.Frees = new(ud.Frees)
		*s.record.Frees, err = ud.Run(s.Context(), s.Link, s.test.datagrams())
	} else if err = s.Demand(offer.CmpAndSwap, offer.FetchAndAdd); err == nil {
		s.record.Tests, err = atomics.Run(s.Context(), s.Link, s.test.connected())
	}
	if err == nil && s.params.Counters {
		err = s.printCounters()
	}
	if err != nil {
		return err
	}
	return s.part()
}

func (s *side) prepare() error {
	if err := s.Open(link.New); err != nil {
		return err
	}
	if err := s.test.check(s.Link.Attributes); err != nil {
		return err
	}
	s.Printf("%s", addressLine(s.Link.Attributes))
	for _, line := range attributeLines(s.Link.Attributes) {
		s.Detailf("%s", line)
	}
	s.announce()
	if s.Meeting != nil {
		peer, err := s.Meet(controlLimit, s.waiting)
		if err != nil {
			return err
		}
		if peer.IsC() {
			return s.joinC(peer)
		}
	}
	if err := s.agree(); err != nil {
		return err
	}
	if err := s.listenIfNeeded(s.Listen); err != nil {
		return err
	}
	return s.Link.Join(s.Context(), s.Group)
}

func (s *side) listenIfNeeded(listen func() error) error {
	if s.Step("listen"); s.Link.Qualifier() == 0 && (s.Role == ucm.Server || s.test.UD()) {
		return listen()
	}
	return nil
}

// part frees everything before the last barrier, so that the peer hears of a failure to.
func (s *side) part() error {
	s.Step("close the adapter")
	if err := s.Close(); err != nil {
		return err
	}
	// Our judge will find these too, but the peer has another.
	if record, err := ledger.Current(); err == nil && s.Meeting != nil && s.Group != nil {
		if findings := balance.Of([]ledger.Record{record}).Findings; len(findings) > 0 {
			s.Group.Fail(errors.New(result.Sign(judge.LedgerStep, findings[0].Signature)))
			return nil
		}
	}
	return s.Link.Sync(s.Context(), "closed", 0)
}
