// Package peerfault holds the cases in which one side is killed or stopped, at each step of a connect,
// a transfer and a disconnect. They need no software fabric.
package peerfault

import (
	"strings"
	"time"

	"github.com/daplharness/dtestx/internal/cases/rig"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

var roles = map[int]string{fixture.Server: "server", fixture.Client: "client"}

// pause is how long a case looks for an event that must not come.
const pause = 20 * time.Millisecond

// settings shorten one of ucm's timers, so that it gives up soon. The others outlast any case.
func settings(timer string) map[string]string {
	env := rig.Impatient(strings.Fields(timer)...)
	delete(env, "DAPL_UCM_DREQ_RETRY")
	// The ACK timer lets real adapters give up on a dead peer in half a second.
	env["DAPL_UCM_RETRY"], env["DAPL_ACK_TIMER"] = "3", "14"
	return env
}

// scene is one rank's part in a case.
type scene struct {
	*rig.Side
	// victim is the rank that is killed or stopped.
	victim int
	// broken is true once the endpoint has had its DAT_CONNECTION_EVENT_BROKEN.
	broken bool
}

// plot is a case, but for who its victim is.
type plot struct {
	step, rule string
	run        func(*scene)
	// timer is the one of ucm that expires, if any.
	timer string
	only  suite.Only
	// usual and thorough are the victims in the default run, and those that --thorough adds. The same with
	// datagram endpoints follow.
	usual, thorough, usualUD, thoroughUD []int
}

var client, server, either = []int{fixture.Client}, []int{fixture.Server}, []int{fixture.Client, fixture.Server}

// register adds fault/FATE-ROLE-STEP for each victim of each plot.
func register(fate string, plots ...plot) {
	suite.Generate("fault", func() []suite.Case { return declare(fate, plots) })
}

func declare(fate string, plots []plot) (cases []suite.Case) {
	for _, p := range plots {
		add := func(victims []int, service rig.Service, suffix string, thorough bool) {
			for _, victim := range victims {
				cases = append(cases, suite.Case{Name: "fault/" + fate + "-" + roles[victim] + "-" + p.step + suffix,
					Rule: p.rule, Basis: suite.Robustness, Ranks: 2, Env: settings(p.timer), Only: p.only, Needs: service.Needs(),
					Thorough: thorough, Run: func(t *suite.T) { p.run(&scene{Side: rig.Open(t, service), victim: victim}) }})
			}
		}
		add(p.usual, rig.RC, "", false)
		add(p.thorough, rig.RC, "", true)
		add(p.usualUD, rig.UD, "-ud", false)
		add(p.thoroughUD, rig.UD, "-ud", true)
	}
	return cases
}

func (s *scene) isVictim() bool { return s.T.Rank() == s.victim }

// connect leaves receives posted, for the end of the connection to flush.
func (s *scene) connect() {
	s.Connect()
	stage.PostReceives(s.EP, rig.Receives)
}

// nothingMore fails the case if the endpoint has an event that the case has not taken, or soon gets one.
func (s *scene) nothingMore() {
	s.T.Step("afterwards")
	if !s.broken { // What may follow that has cases of its own.
		s.EP.Conn.Quiet("a further event", pause)
	}
	s.EP.Recv.Empty("a further receive")
	s.EP.Request.Empty("a further completion")
}

// ended checks an endpoint that has had its last connection event.
func (s *scene) ended() {
	rig.Ended(s.EP, rig.Receives)
	s.nothingMore()
}
