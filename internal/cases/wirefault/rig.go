// Package wirefault holds the cases in which the software fabric loses, repeats, holds back or fails
// messages, or has an outage.
package wirefault

import (
	"errors"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

var onlyUCM = suite.Only{Kinds: []harness.Kind{harness.UCM},
	Because: "other providers' connection messages do not cross the fabric"}

// declare returns a case of two ranks on ucm.
func declare(name string, service rig.Service, env map[string]string, run func(*side), rule string) suite.Case {
	return suite.Case{Name: "fault/" + name, Rule: rule, Basis: suite.Robustness, Ranks: 2, Only: onlyUCM, Env: env,
		Needs: suite.Software | service.Needs(),
		Run:   func(t *suite.T) { run(&side{fabric: openFabric(t), Side: rig.Open(t, service)}) }}
}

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
	t.ArmsFaults()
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

// side is a rank that can steer the fabric.
type side struct {
	fabric
	*rig.Side
}

func (s *side) talk() {
	s.T.Step("transfer")
	s.Talk()
}

// steer changes the fabric once both ranks are there, and before either goes on.
func (s *side) steer(change func()) {
	s.T.Barrier("before the fabric changes")
	if s.IsClient() {
		change()
	}
	s.T.Barrier("the fabric has changed")
}

func (s *side) arm(spec string) { s.steer(func() { s.inject(spec) }) }

func (s *side) disarm() { s.steer(func() { s.must(s.Disarm()) }) }

// nowhere is a qualifier of the server on which nothing listens.
func (s *side) nowhere() fixture.Target {
	return fixture.Target{Address: s.Target.Address, Qualifier: s.T.Qualifier()}
}

// settle ends the faults, and returns once both sides have dealt with every message so far and with
// the answers to those. It sends requests after them, which also release a reordered message.
func (s *side) settle() {
	const roundTrips = 2
	s.disarm()
	if s.IsClient() {
		for range roundTrips {
			stage.Refused(s.Adapter, s.nowhere())
		}
	}
	s.T.Barrier("settled")
}

// nothingMore fails the case if either side has an event that it has not taken, or is about to.
func (s *side) nothingMore() {
	s.T.Step("afterwards")
	s.settle()
	s.EP.Conn.Empty("a further event")
	if !s.IsClient() {
		for _, what := range []string{secondRequest, "a third request"} {
			if event, err := s.Listener.Requests.Dequeue(); err == nil {
				s.rejectRepeat(what, event)
			}
		}
	}
	s.T.Barrier("nothing more came") // Or the client's next request might pass for a repeat.
}

// rejectRepeat fails the case for a request that the client did not make, and answers it.
func (s *side) rejectRepeat(what string, event dapl.Event) {
	suite.Equal(s.T, what, "no event", event.Number.String())
	stage.Carries(s.T, rig.Question, fixture.Get(event.Request.CR.Query())(s.T).PrivateData)
	s.reject(event.Request.CR)
}

// reject keeps a resend from arriving within the call, which is what fault/repeated-req-meets-reject is about.
func (s *side) reject(cr *dapl.CR) {
	s.T.Must(stage.Outrun(s.T, "dat_cr_reject", func() error { return cr.Reject(rig.Answer) }))
}

// secondRequest is the failure of a listener that reports one request twice.
const secondRequest = "a second request"

// oneMessage posts the server's receive. It returns the client's post, and each side's wait for its completion.
func (s *side) oneMessage() (send, finish func()) {
	const cookie = 1
	buffer := s.EP.Buffer(32)
	if s.IsClient() {
		return func() { s.T.Must(s.EP.PostSend(cookie, 0, buffer.Fill(1).All())) }, func() { s.EP.Sent(cookie) }
	}
	s.T.Must(s.EP.PostRecv(cookie, 0, buffer.All()))
	return nil, func() {
		s.EP.Received(cookie)
		buffer.Holds("the message", 1)
	}
}
