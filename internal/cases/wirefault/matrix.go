package wirefault

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// delay outlasts a few resends.
const delay = 6 * shortTimer

// mishap is what befalls the first message of a type.
type mishap struct {
	action fault.Action
	// hold is how long the fabric may keep the message.
	hold time.Duration
	told string
}

var mishaps = []mishap{
	{action: fault.Drop, told: "is lost"},
	{action: fault.Duplicate, told: "arrives twice"},
	{action: fault.Delay, hold: delay, told: "is held up for several timeouts"},
	{action: fault.Reorder, hold: suite.DefaultTimeout, told: "is overtaken by its own repetition"},
}

// exchange is a message, and the conversation in which it is sent.
type exchange struct {
	message fault.Message
	// variant tells conversations with the same message apart.
	variant string
	from    int
	// timer is the one that makes up for the message's loss.
	timer    string
	services []service
	run      func(*side, cell)
	outcome  string
}

var (
	everyService = []service{rc, ud, udFreed}
	connects     = "each side is established once, and data passes"
	disconnects  = "each side is disconnected once, and its receives are flushed"
)

// Datagram endpoints never disconnect, and a rejected one has no CM object to free.
var exchanges = []exchange{
	{fault.REQ, "", fixture.Client, reqTimer, everyService, handshake, connects},
	{fault.REP, "", fixture.Server, repTimer, everyService, handshake, connects},
	{fault.REP, "-asked-again", fixture.Server, reqTimer, everyService, handshake, connects},
	{fault.RTU, "", fixture.Client, repTimer, everyService, handshake, connects},
	{fault.REJ, "", fixture.Server, reqTimer, []service{rc, ud}, rejection, "the server sees one request, and the client one reject"},
	{fault.REJ, "-no-listener", fixture.Server, reqTimer, []service{rc, ud}, refusal, "the client is refused once"},
	{fault.DREQ, "", fixture.Client, dreqTimer, []service{rc}, farewell, disconnects},
	{fault.DREP, "", fixture.Server, dreqTimer, []service{rc}, farewell, disconnects},
}

// cell is one case of the matrix.
type cell struct {
	mishap
	exchange
	service service
}

func init() {
	for _, m := range mishaps {
		for _, x := range exchanges {
			for _, service := range x.services {
				// No timer runs for a duplicate, so which side's would is no variant.
				if m.action != fault.Duplicate || x.variant != "-asked-again" {
					suite.Register(cell{m, x, service}.declare())
				}
			}
		}
	}
}

func (c cell) declare() suite.Case {
	env := impatient(c.timer)
	if c.action == fault.Duplicate {
		env = impatient()
	}
	return suite.Case{
		Name:  fmt.Sprintf("fault/%s-%s%s-%s", c.action, c.message, c.variant, c.service),
		Rule:  fmt.Sprintf("If the first %s %s, %s.", strings.ToUpper(string(c.message)), c.told, c.outcome),
		Basis: suite.Robustness, Ranks: 2, Needs: c.service.needs(), Only: onlyUCM, Env: env, Thorough: !c.representative(),
		Run: func(t *suite.T) {
			s := newSide(t, c.service)
			if env[reqTimer] == milliseconds(shortTimer) {
				s.keepTicking()
			}
			c.run(s, c)
		},
	}
}

// representative picks the default run's cells: every loss, and each other mishap where it differs
// most from a loss.
func (c cell) representative() bool {
	switch c.action {
	case fault.Drop:
		return c.variant == "" || c.service == rc
	case fault.Duplicate:
		return c.variant == "" && (c.service == rc || c.service == udFreed)
	case fault.Reorder:
		return c.service == rc && slices.Contains([]fault.Message{fault.REQ, fault.RTU, fault.DREQ}, c.message)
	}
	return c.variant == "" && c.service == udFreed && c.message != fault.REQ
}

func (c cell) spec() string {
	return fault.Wire{
		Action: c.action, Message: c.message, When: fault.Nth(1), From: fault.OnlyRank(c.from), To: fault.OnlyRank(1 - c.from), For: c.hold,
	}.String()
}

// conclude lets a message that is still held arrive, and fails the case if anything comes of it.
func (c cell) conclude(s *side) {
	s.t.Barrier("both have their event")
	if c.action == fault.Delay {
		time.Sleep(c.hold) // A slow machine can only make the case miss a bug.
	}
	s.nothingMore()
}

func handshake(s *side, c cell) {
	s.arm(c.spec())
	s.connect()
	c.conclude(s)
	s.talk()
	s.part()
}

func farewell(s *side, c cell) {
	s.connect()
	s.arm(c.spec())
	s.part()
	c.conclude(s)
}

func refusal(s *side, c cell) {
	s.arm(c.spec())
	s.t.Step("connect")
	if s.client() {
		s.e.Dial(s.nowhere(), question)
		s.e.Expect(stage.Refusals()...) // Which of them has cases of its own.
	}
	c.conclude(s)
}

func rejection(s *side, c cell) {
	t := s.t
	s.arm(c.spec())
	t.Step("reject")
	cr := s.ask()
	// A resend that arrives within the call is what fault/repeated-req-meets-reject is about.
	stage.WithStoppedClient(t, func() {
		fixture.Idle(t)
		t.Must(cr.Reject(answer))
	})
	if s.client() {
		rejected := dapl.EventUDReject
		if s.service == rc {
			rejected = dapl.EventPeerRejected
		}
		stage.Carries(t, answer, s.e.Expect(rejected).Connection.PrivateData)
		t.Barrier("rejected")
	} else {
		s.noRequestUntil("rejected")
	}
	c.conclude(s)
}

// ask returns when the client's request has reached the server, which gets it.
func (s *side) ask() (cr *dapl.CR) {
	if s.client() {
		s.e.Dial(s.target, question)
	} else {
		cr = s.request()
	}
	s.t.Barrier("the request has arrived")
	return cr
}

// noRequestUntil is a barrier, at which the server stops the case if it gets a request.
func (s *side) noRequestUntil(barrier string) {
	ctx, passed := context.WithCancel(s.t.Context())
	watch := s.t.Go(func() {
		if _, err := s.listener.Requests.Wait(ctx); err == nil {
			s.t.Fatalf(secondRequest, "the client asked once")
		}
	})
	s.t.Barrier(barrier)
	passed()
	watch()
}
