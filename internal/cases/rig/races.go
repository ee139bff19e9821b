package rig

import (
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// FreeOnEstablished resolves, and frees one of the pair's endpoints the moment that it has its event: the
// provider's thread has posted that, and done nothing else yet.
func (p Pair) FreeOnEstablished(e *fixture.Endpoint) {
	t, request := p.T, p.Ask(nil)
	fixture.AwaitRest(t) // Otherwise the hold may catch another of scm's threads, as it starts.
	hold := fixture.HoldProvider(t, ledger.Unlocked)
	t.Must(request.Accept(p.Passive.EP, nil))
	var event dapl.Event
	hold.StepUntil(func() bool { return fixture.Get(e.Conn.Poll(&event))(t) })
	suite.Equal(t, "event", dapl.EventUDEstablished, event.Number)
	t.Must(hold.Overtake("dat_ep_free", e.Close))
	stage.Settle(p.Adapter)
	if e == p.Active {
		p.Passive.Resolved()
	} else {
		p.Active.Resolved()
	}
}

// FreeAcrossExpiry frees an endpoint while one of its CM objects leaves time-wait, which must last ShortTimer
// at most. In each round the provider's thread has come one call of that function further.
func FreeAcrossExpiry(function string) func(*suite.T) {
	const rounds = 20 // More than the thread has to do.
	return OnPair(func(p Pair) {
		t := p.T
		t.Step("free around the expiry")
		for nth := range rounds {
			p.Active = p.Adapter.Datagram(fixture.WithDepth(1))
			forth, _ := p.Resolve()
			fixture.Idle(t)
			hold := fixture.HoldProvider(t, "pthread_mutex_lock")
			t.Must(p.Active.FreeCM(forth.Event.Extension.CM)) // That wakes the thread.
			hold.Await()
			time.Sleep(2 * ShortTimer) // The time must pass, while the thread cannot notice.
			if nth > 0 {
				hold.MoveTo(ledger.Point{Function: function, Nth: nth})
				fixture.Idle(t)
			}
			free := fixture.Start(t, p.Active.Close)
			free.Stuck()
			hold.Release()
			t.Must(free.Result("dat_ep_free"))
		}
		p.Active = p.Adapter.Datagram()
		p.Reach(p.Resolve())
	})
}
