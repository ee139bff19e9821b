package wirefault

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// delay outlasts a few resends.
const delay = 6 * rig.ShortTimer

// mishap is what befalls the first message of a type.
type mishap struct {
	action fault.Action
	// hold is how long the fabric may keep the message.
	hold    time.Duration
	happens string
}

var mishaps = []mishap{
	{action: fault.Drop, happens: "is lost"},
	{action: fault.Duplicate, happens: "arrives twice"},
	{action: fault.Delay, hold: delay, happens: "is held up for several timeouts"},
	{action: fault.Reorder, hold: suite.DefaultTimeout, happens: "is overtaken by its own repetition"},
}

// exchange is a message, and the conversation in which it is sent.
type exchange struct {
	message fault.Message
	// variant tells conversations with the same message apart.
	variant string
	from    int
	// timer is the one that makes up for the message's loss.
	timer    string
	services []rig.Service
	run      func(*side, cell)
	outcome  string
}

var (
	everyService = []rig.Service{rig.RC, rig.UD, rig.UDFreed}
	rcAndUD      = everyService[:2]
	rejects      = "the server sees one request, and the client one reject"
	connects     = "each side is established once, and data passes"
	disconnects  = "each side is disconnected once, and its receives are flushed"
)

// Datagram endpoints never disconnect, and a rejected one has no CM object to free.
var exchanges = []exchange{
	{fault.REQ, "", fixture.Client, rig.REQTimer, everyService, handshake, connects},
	{fault.REP, "", fixture.Server, rig.REPTimer, everyService, handshake, connects},
	{fault.REP, "-asked-again", fixture.Server, rig.REQTimer, everyService, handshake, connects},
	{fault.RTU, "", fixture.Client, rig.REPTimer, everyService, handshake, connects},
	{fault.REJ, "", fixture.Server, rig.REQTimer, rcAndUD, rejection, rejects},
	{fault.REJ, "-no-listener", fixture.Server, rig.REQTimer, rcAndUD, refusal, "the client is refused once"},
	{fault.DREQ, "", fixture.Client, rig.DREQTimer, []rig.Service{rig.RC}, farewell, disconnects},
	{fault.DREP, "", fixture.Server, rig.DREQTimer, []rig.Service{rig.RC}, farewell, disconnects},
}

// cell is one case of the matrix.
type cell struct {
	mishap
	exchange
	service rig.Service
}

func init() { suite.Generate("fault", matrixCases) }

func matrixCases() (cases []suite.Case) {
	for _, m := range mishaps {
		for _, x := range exchanges {
			for _, service := range x.services {
				// No timer runs for a duplicate, so which side's would is no variant.
				if m.action != fault.Duplicate || x.variant != "-asked-again" {
					cases = append(cases, cell{m, x, service}.declare())
				}
			}
		}
	}
	return cases
}

func (c cell) declare() suite.Case {
	env := rig.Impatient(c.timer)
	if c.action == fault.Duplicate {
		env = rig.Impatient()
	}
	declared := declare(fmt.Sprintf("%s-%s%s-%s", c.action, c.message, c.variant, c.service), c.service, env, c.play,
		fmt.Sprintf("If the first %s %s, %s.", strings.ToUpper(string(c.message)), c.happens, c.outcome))
	declared.Thorough = !c.representative()
	return declared
}

func (c cell) play(s *side) {
	if c.timer == rig.REQTimer && c.action != fault.Duplicate {
		s.KeepTicking()
	}
	c.run(s, c)
}

// representative picks the default run's cells: every loss, and each other mishap where it differs
// most from a loss.
func (c cell) representative() bool {
	switch c.action {
	case fault.Drop:
		return c.variant == "" || c.service == rig.RC
	case fault.Duplicate:
		return c.variant == "" && (c.service == rig.RC || c.service == rig.UDFreed)
	case fault.Reorder:
		return c.service == rig.RC && slices.Contains([]fault.Message{fault.REQ, fault.RTU, fault.DREQ}, c.message)
	}
	return c.variant == "" && c.service == rig.UDFreed && c.message != fault.REQ
}

// overtaken is true for a message that is held until its repetition has passed it. For a delayed REQ or REJ,
// the outcome depends on that, so it is not left to the clock.
func (c cell) overtaken() bool {
	return c.action == fault.Delay && c.variant == "" && (c.message == fault.REQ || c.message == fault.REJ)
}

func (c cell) spec() string {
	if c.overtaken() {
		c.action, c.hold = fault.Reorder, suite.DefaultTimeout
		return c.spec() + ",drop:req:2" // That makes it several timeouts.
	}
	return fault.Wire{Action: c.action, Message: c.message, When: fault.Nth(1),
		From: fault.OnlyRank(c.from), To: fault.OnlyRank(1 - c.from), For: c.hold}.String()
}

// conclude lets a message that is still held arrive, and fails the case if anything comes of it.
func (c cell) conclude(s *side) {
	s.T.Barrier("both have their event")
	if c.action == fault.Delay && !c.overtaken() {
		time.Sleep(c.hold) // A slow machine can only make the case miss a bug.
	}
	s.nothingMore()
}

func handshake(s *side, c cell) {
	s.arm(c.spec())
	s.Connect()
	c.conclude(s)
	s.talk()
	s.Disconnect()
}

func farewell(s *side, c cell) {
	s.Connect()
	s.arm(c.spec())
	s.Disconnect()
	c.conclude(s)
}

func refusal(s *side, c cell) {
	s.arm(c.spec())
	s.T.Step("connect")
	if s.IsClient() {
		s.EP.Dial(s.nowhere(), rig.Question)
		s.EP.Expect(stage.Refusals()...) // Which of them has cases of its own.
	}
	c.conclude(s)
}

func rejection(s *side, c cell) {
	t := s.T
	s.arm(c.spec())
	t.Step("reject")
	cr := s.Ask()
	if s.IsClient() {
		rejected := dapl.EventUDReject
		if s.Service == rig.RC {
			rejected = dapl.EventPeerRejected
		}
		stage.Carries(t, rig.Answer, s.EP.Expect(rejected).Connection.PrivateData)
		s.settle()
	} else {
		s.reject(cr)
		s.rejectRepeatsDuring(s.settle)
	}
	c.conclude(s)
}

// rejectRepeatsDuring answers the requests that come until wait returns.
func (s *side) rejectRepeatsDuring(wait func()) {
	ctx, over := context.WithCancel(s.T.Context())
	requests := s.Listener.Requests
	watch := s.T.Go(func() {
		for event, err := requests.Wait(ctx); err == nil; event, err = requests.Wait(ctx) {
			s.rejectRepeat(secondRequest, event)
		}
	})
	wait()
	over()
	watch()
	for event, err := requests.Dequeue(); err == nil; event, err = requests.Dequeue() {
		s.rejectRepeat(secondRequest, event)
	}
}
