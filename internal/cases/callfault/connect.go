package callfault

import (
	"errors"
	"slices"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	sweep{name: "connect", doing: "an endpoint connects", ranks: 2, rank: fixture.Client, run: meeting(false)}.registerFull(ledger.Alloc)
	sweep{name: "accept", doing: "a request arrives and is accepted", ranks: 2, rank: fixture.Server, run: meeting(false)}.registerFull(ledger.AnySetup)
	sweep{name: "resolve", doing: "a datagram endpoint resolves its peer", ranks: 2, rank: fixture.Client, needs: suite.UD, run: meeting(true)}.registerFull()
	sweep{name: "answer", doing: "a datagram request arrives and is accepted", ranks: 2, rank: fixture.Server, needs: suite.UD, run: meeting(true)}.registerFull(ledger.AnySetup)
}

// progress is how far one side of a meeting has come.
type progress struct {
	Established bool
	// Failure is the error or the event that ended it.
	Failure string
	// Late means that the side has waited long enough.
	Late bool
}

func established(sides []progress) (count int) {
	for _, side := range sides {
		if side.Established {
			count++
		}
	}
	return count
}

// party is one side of a meeting.
type party struct {
	*fixture.Endpoint
	listener *fixture.Listener
	progress progress
	event    dapl.Event
}

// meeting connects two ranks. Either both must be established, and then data must flow, or one
// must hear of a failure.
func meeting(datagram bool) scenario {
	return func(t *suite.T, trap *trap) {
		a := fixture.Open(t)
		create := a.Endpoint
		if datagram {
			create = a.Datagram
		}
		p := &party{Endpoint: create()}
		var target fixture.Target
		var both []progress
		p.listener, target = a.ListenAcross()
		trap.around("meet", func() {
			t.Barrier("armed")
			both = p.meet(t, target)
		})
		harmed := slices.Contains(fixture.Share(t, "harmed", trap.fired()), true)
		failure := both[0].Failure + both[1].Failure
		switch {
		case failure != "" && !harmed:
			t.Fatalf("a meeting with no fault", "%s", failure)
		case failure != "":
			t.Logf("the failure was reported: %s", failure)
		case established(both) < 2:
			if trap.fired() || !harmed {
				suite.Equal(t, "sides that were established, with no failure reported", 2, established(both))
			}
		case datagram:
			p.swapDatagrams(t)
		default:
			fixture.PingAcross(p.Endpoint)
		}
		t.Barrier("met")
		closeAdapter(a)
	}
}

// meet has the sides compare notes as they go, since a failure on one may never reach the other.
func (p *party) meet(t *suite.T, target fixture.Target) []progress {
	if p.listener == nil {
		p.fail(p.Connect(target.Address, target.Qualifier, dapl.Forever, nil))
	}
	patience := t.Within(hangAfter)
	for {
		p.progress.Late = patience.Err() != nil
		p.advance()
		both := fixture.Share(t, "progress", p.progress)
		if both[0].Failure+both[1].Failure != "" || established(both) == 2 || both[0].Late && both[1].Late {
			return both
		}
	}
}

func (p *party) fail(err error) {
	if err != nil && p.progress.Failure == "" {
		p.progress.Failure = err.Error()
	}
}

func (p *party) advance() {
	const glance = time.Millisecond
	if p.listener != nil {
		if event, err := p.listener.Requests.Dequeue(); err == nil {
			p.fail(event.Request.CR.Accept(p.EP, nil))
			p.listener = nil
		}
	}
	switch event, _, err := p.Conn.WaitRaw(glance, 1); {
	case errors.Is(err, dapl.ErrTimeoutExpired):
	case err != nil:
		p.fail(err)
	case event.Number == dapl.EventEstablished || event.Number == dapl.EventUDEstablished:
		p.progress.Established, p.event = true, event
	default:
		p.fail(errors.New(event.Number.String()))
	}
}

func (p *party) swapDatagrams(t *suite.T) {
	const size = 32
	out, in := p.Buffer(size).Fill(uint64(t.Rank())), p.Buffer(dapl.GRHSize+size)
	t.Must(p.PostRecv(1, 0, in.All()))
	t.Barrier("ready for a datagram")
	(&fixture.Route{From: p.Endpoint, AH: p.event.Extension.RemoteAH}).Send(2, out.All())
	p.Received(1)
	in.HoldsAt("the peer's datagram", dapl.GRHSize, fixture.Pattern(uint64(1-t.Rank()), size))
}
