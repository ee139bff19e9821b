// Package wirefault holds the cases in which the software fabric loses, repeats, holds back or fails
// messages, or has an outage.
package wirefault

import (
	"errors"
	"maps"
	"strconv"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

var onlyUCM = suite.Only{Kinds: []harness.Kind{harness.UCM}, Because: "other providers' connection messages do not cross the fabric"}

// The settings that say how long ucm waits before it first repeats a message.
const (
	reqTimer  = "DAPL_UCM_REP_TIME"
	repTimer  = "DAPL_UCM_RTU_TIME"
	dreqTimer = "DAPL_UCM_DREP_TIME"
)

// shortTimer is the value of a timer that a case needs to expire. Each later wait is twice as long.
const shortTimer = 10 * time.Millisecond

// impatient returns settings under which only those timers expire, and ucm never gives up. A busy
// machine can then add resends of the messages that the case is about, but no other.
func impatient(timers ...string) map[string]string {
	env := stage.PatientUCM()
	maps.Copy(env, map[string]string{"DAPL_UCM_TIMER": "5", "DAPL_UCM_RETRY": "20", "DAPL_UCM_DREQ_RETRY": "20"})
	for _, timer := range timers {
		env[timer] = milliseconds(shortTimer)
	}
	return env
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

// fabric is the case's own fabric.
type fabric struct {
	*softib.Fabric
	t *suite.T
}

func openFabric(t *suite.T) fabric {
	inherited, found := softib.Inherited()
	if !found {
		t.CannotRun(errors.New("the case was started without a software fabric"))
	}
	t.Cleanup(func() { _ = inherited.Close() })
	return fabric{inherited, t}
}

// must stops the run if steering the fabric failed, which is not the provider's fault.
func (f fabric) must(err error) {
	if err != nil {
		f.t.CannotRun(err)
	}
}

// inject arms the faults of a --fault specification.
func (f fabric) inject(spec string) {
	plan, err := fault.Parse(spec)
	f.must(err)
	f.must(f.Arm(plan.Wire...))
}

// sent returns the messages of one type that a rank has sent to another so far, lost or not.
func (f fabric) sent(from int, op cmtrace.Op) []cmtrace.Message {
	datagrams, err := f.Trace()
	f.must(err)
	var messages []cmtrace.Message
	for _, m := range cmtrace.Decode(datagrams) {
		if m.From == from && m.To != from && m.Op == op {
			messages = append(messages, m)
		}
	}
	return messages
}

// side is one of the two ranks of a case. The server listens from the start.
type side struct {
	fabric
	service  service
	a        *fixture.Adapter
	e        *fixture.Endpoint
	listener *fixture.Listener
	target   fixture.Target
	route    *fixture.Route
}

func newSide(t *suite.T, service service) *side {
	s := &side{fabric: openFabric(t), service: service, a: fixture.Open(t)}
	s.e = service.endpoint(s.a)
	s.listener, s.target = s.a.ListenAcross()
	return s
}

func (s *side) client() bool { return s.t.Rank() == fixture.Client }

// steer changes the fabric once both ranks are there, and before either goes on.
func (s *side) steer(change func()) {
	s.t.Barrier("before the fabric changes")
	if s.client() {
		change()
	}
	s.t.Barrier("the fabric has changed")
}

func (s *side) arm(spec string) { s.steer(func() { s.inject(spec) }) }

func (s *side) disarm() { s.steer(func() { s.must(s.Disarm()) }) }

// keepTicking leaves a connection in time-wait on the client, so that ucm looks at its timers at every
// tick. Otherwise it may overlook a new request, which fault/drop-req-alone is about.
func (s *side) keepTicking() {
	if s.client() && s.t.Provider.Kind == harness.UCM {
		client, server := s.a.Pair(fixture.WithDepth(1))
		fixture.Disconnect(client, server, dapl.Graceful)
	}
}

// nowhere is a qualifier of the server on which nothing listens.
func (s *side) nowhere() fixture.Target {
	return fixture.Target{Address: s.target.Address, Qualifier: s.t.Qualifier()}
}

// settle ends the faults, and returns once both sides have dealt with every message so far and with
// the answers to those. It sends requests after them, which also release a reordered message.
func (s *side) settle() {
	const roundTrips = 2
	s.disarm()
	if s.client() {
		for range roundTrips {
			stage.Refused(s.a, s.nowhere())
		}
	}
	s.t.Barrier("settled")
}

// nothingMore fails the case if either side has an event that it has not taken, or is about to.
func (s *side) nothingMore() {
	s.t.Step("afterwards")
	s.settle()
	s.e.Conn.Empty("a further event")
	if s.client() {
		return
	}
	if event, err := s.listener.Requests.Dequeue(); err == nil {
		s.t.Errorf(secondRequest, "the client asked once")
		s.t.Must(event.Request.CR.Reject(nil))
	}
}

// secondRequest is the failure of a listener that reports one request twice.
const secondRequest = "a second request"
