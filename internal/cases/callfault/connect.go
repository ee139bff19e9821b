package callfault

import (
	"errors"
	"slices"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	meeting := func(name string, rank int, service rig.Service, doing string) sweep {
		return sweep{name: name, doing: doing, ranks: 2, rank: rank, needs: service.Needs(), run: meetWith(service)}
	}
	meeting("connect", fixture.Client, rig.RC, "an endpoint connects").registerFull(ledger.Alloc, ledger.AnySetup)
	meeting("accept", fixture.Server, rig.RC, "a request arrives and is accepted").registerFull(ledger.AnySetup)
	meeting("resolve", fixture.Client, rig.UD, "a datagram endpoint resolves its peer").registerFull()
	meeting("answer", fixture.Server, rig.UD, "a datagram request arrives and is accepted").registerFull(ledger.AnySetup)
}

// progress is how far one side of a meeting has come.
type progress struct {
	Established bool
	// Failure is the error or the event that ended it.
	Failure string
	// Late means that the side has waited long enough.
	Late bool
}

func established(sides []progress) int {
	return len(slices.DeleteFunc(slices.Clone(sides), func(side progress) bool { return !side.Established }))
}

// party is one side of a meeting.
type party struct {
	*rig.Side
	progress progress
	// answered means that the server has taken the request.
	answered bool
}

// meetWith connects two ranks. Either both must be established, and then data must flow, or one
// must hear of a failure.
func meetWith(service rig.Service) scenario {
	return func(t *suite.T, trap *trap) {
		p := &party{Side: rig.Open(t, service)}
		p.KeepTicking()
		var both []progress
		trap.around("meet", func() {
			t.Barrier("armed")
			both = p.meet(t)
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
			if p.listening() && service == rig.RC {
				t.Step("the request after the lost one")
				stage.Serves(p.Adapter, p.Listener)
			}
		default:
			p.Talk()
		}
		t.Barrier("met")
		p.Adapter.ClientsFirst(p.leave)
	}
}

// meet has the sides compare notes as they go, since a failure on one may never reach the other.
func (p *party) meet(t *suite.T) []progress {
	if p.IsClient() {
		p.fail(plausible(t, p.EP.Connect(p.Target.Address, p.Target.Qualifier, dapl.Forever, nil)))
	}
	patience := t.Within(hangAfter)
	for glance := time.Millisecond; ; glance += glance / 32 { // A meeting that never ends need not keep both busy.
		p.progress.Late = patience.Err() != nil
		p.advance(glance)
		both := fixture.Share(t, "progress", p.progress)
		if both[0].Failure+both[1].Failure != "" || established(both) == 2 || both[0].Late && both[1].Late {
			return both
		}
	}
}

// leave turns down what the client has asked again, and closes the adapter. What a reject returns once the client
// has gone is for ep/free-connecting to check.
func (p *party) leave() {
	for p.Listener != nil {
		event, err := p.Listener.Requests.Dequeue()
		if err != nil {
			break
		}
		_ = event.Request.CR.Reject(nil)
	}
	closeAdapter(p.Adapter)
}

func (p *party) listening() bool { return p.Listener != nil && !p.answered }

func (p *party) fail(err error) {
	if err != nil && p.progress.Failure == "" {
		p.progress.Failure = err.Error()
	}
}

func (p *party) advance(glance time.Duration) {
	if p.listening() {
		if event, err := p.Listener.Requests.Dequeue(); err == nil {
			p.fail(plausible(p.T, event.Request.CR.Accept(p.EP.EP, nil)))
			p.answered = true
		}
	}
	switch event, _, err := p.EP.Conn.WaitRaw(glance, 1); {
	case errors.Is(err, dapl.ErrTimeoutExpired):
	case err != nil:
		p.fail(err)
	case event.Number == dapl.EventEstablished || event.Number == dapl.EventUDEstablished:
		p.progress.Established, p.Route = true, &fixture.Route{From: p.EP, AH: event.Extension.RemoteAH}
	default:
		p.fail(errors.New(event.Number.String()))
	}
}
