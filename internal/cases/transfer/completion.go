package transfer

import (
	"math"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

var completionRules = []rule{
	{name: "completion", run: completion,
		text: "A transfer gives one completion on the request dispatcher, one at the peer only if it takes a receive, and no other event."},
	{name: "cookies", run: cookies,
		text: "Cookies come back with all 64 bits, and may be zero or repeated."},
	{name: "order", run: order,
		text: "Transfers that are outstanding together complete in the order posted, each with its own length and data."},
	{name: "shared-dispatcher", run: sharedDispatcher,
		text: "On a dispatcher that endpoints share, each completion names the endpoint that posted it."},
}

func completion(s Subject) {
	l := s.Link()
	l.Move(Medium).Run()
	l.Settled()
}

// Cookies are the values that a provider is likeliest to damage.
var Cookies = []uint64{0, 0, 1, 1 << 31, 1 << 32, 1 << 63, 0x0123456789abcdef, math.MaxUint64}

func cookies(s Subject) {
	m := s.Link().Move(Small)
	for _, cookie := range Cookies {
		m = m.Again()
		m.Cookie, m.RecvCookie = cookie, ^cookie
		m.Run()
	}
}

// Pipeline posts every move, and then finishes each in turn.
func Pipeline(moves ...*Move) {
	for _, m := range moves {
		m.Post()
	}
	for _, m := range moves {
		m.Finish()
	}
}

func order(s Subject) {
	l := s.Link()
	var moves []*Move
	for i := range 8 {
		// A small transfer behind a long one is the likeliest to overtake.
		moves = append(moves, l.Move(9000+i), l.Move(1+i))
	}
	Pipeline(moves...)
}

func sharedDispatcher(s Subject) {
	shared := fixture.WithQueues(nil, s.Adapter.Queue(fixture.Depth, dapl.StreamDTO), nil)
	links := []Link{s.Link(shared), s.Link(shared), s.Link(shared)}
	for _, i := range []int{1, 0, 2, 2, 0} {
		links[i].Move(Small).Run()
	}
}
