package send

import (
	"strings"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "send/full-queues-at-the-end", Basis: suite.Manual("dat_ep_disconnect"), Run: fullAtTheEnd,
			Timeout: 4 * suite.DefaultTimeout,
			Rule: "With its queues and their dispatchers full, an endpoint of either side can be " +
				"disconnected by either side, and freed or closed. Each transfer ends once."},
	)
}

// fullAtTheEnd crosses what is full with how the connection ends, and with what is done first afterwards.
func fullAtTheEnd(t *suite.T) {
	for _, then := range []string{"reap", "free", "close"} {
		for _, full := range []string{"requests waiting", "requests done", "receives waiting", "receives done"} {
			s := transfer.Send.Subject(t)
			for _, ending := range []string{"graceful", "abrupt", "by the peer"} {
				if full == "requests waiting" && (ending == "graceful" || s.Adapter.IsIWARP()) {
					continue // It may wait for them, and on iWARP none can wait.
				}
				for _, side := range []string{"active", "passive"} {
					endWhenFull(s, full, side, ending, then)
				}
			}
			stage.Settle(s.Adapter)
			s.Adapter.Async.Empty("an asynchronous event")
			t.Must(s.Adapter.IA.Close())
		}
	}
}

func endWhenFull(s transfer.Subject, full, side, ending, then string) {
	const depth = 4
	s.T.Step(strings.Join([]string{full, side, ending, then}, ", "))
	exact := func(spec *fixture.EndpointSpec) {
		spec.Recv, spec.Request = s.Adapter.Queue(depth, dapl.StreamDTO), s.Adapter.Queue(depth, dapl.StreamDTO)
	}
	options := []fixture.Option{fixture.WithDepth(depth), exact}
	l := s.Unlinked(options, options).Connect()
	if side == "passive" {
		l = l.Reverse()
	}
	reap := fill(l, full, depth)
	disconnect(l, ending)
	switch then {
	case "reap":
		reap()
		transfer.NoEvents(l.Near, l.Far)
	case "free":
		stage.Settle(s.Adapter)
		stage.Free(l.Near, l.Far)
	}
}

// fill fills a queue of Near, and returns what takes its completions once the connection has ended.
func fill(l transfer.Link, full string, depth int) (reap func()) {
	var checks []func()
	for range depth {
		out, in := l.Move(transfer.Small), l.Reverse().Move(transfer.Small)
		switch full {
		case "requests waiting":
			l.T.Must(out.Try())
			checks = append(checks, func() { out.Ends(dapl.StatusFlushed) }, out.Unmoved)
		case "requests done":
			out.Post().Arrived()
			checks = append(checks, func() {
				l.Near.Request.Finished(out.Cookie, dapl.StatusSuccess, dapl.StatusFlushed) // Its acknowledgement may be late.
			})
		case "receives waiting":
			in.Offer()
			checks = append(checks, func() { l.Near.Recv.Finished(in.RecvCookie, dapl.StatusFlushed) }, in.Unmoved)
		default:
			in.Post().Completed()
			checks = append(checks, in.Arrived)
		}
	}
	return func() {
		for _, check := range checks {
			check()
		}
	}
}

func disconnect(l transfer.Link, ending string) {
	switch ending {
	case "graceful":
		fixture.Disconnect(l.Near, l.Far, dapl.Graceful)
	case "abrupt":
		fixture.Disconnect(l.Near, l.Far, dapl.Abrupt)
	default:
		fixture.Disconnect(l.Far, l.Near, dapl.Abrupt)
	}
}
