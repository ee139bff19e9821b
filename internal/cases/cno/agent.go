package cno

import (
	"runtime"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "cno/agent-called-once", Basis: suite.Manual("dat_cno_create"), Run: agentCalledOnce,
			Rule: "A CNO calls its agent with the triggering dispatcher, once, and then drops it."},
		suite.Case{Name: "cno/agent-installed-again", Basis: suite.Manual("dat_cno_modify_agent"), Run: agentInstalledAgain,
			Rule: "An agent that is installed anew after each call is called for each event."},
		suite.Case{Name: "cno/agent-replaced", Basis: suite.Manual("dat_cno_modify_agent"), Run: agentReplaced,
			Rule: "An agent that was replaced or removed is not called."},
		suite.Case{Name: "cno/agent-at-the-close", Basis: suite.Manual("dat_ia_close"), Run: agentAtTheClose,
			Rule: "An abrupt close frees the CNO of the asynchronous dispatcher, and does not call its agent."},
		suite.Case{Name: "cno/agent-for-completions", Basis: suite.Manual("dat_cno_create"), Run: agentForCompletions,
			Rule: "A completion calls the agent though no thread is in any DAT call."},
	)
}

func agentCalledOnce(t *suite.T) {
	a := fixture.Open(t)
	agent := newAgent(t)
	cno := stage.Owned(a.IA.CreateCNO(agent))(a)
	q := a.QueueOn(cno, 4, dapl.StreamSoftware)
	param := fixture.Get(cno.Query())(t)
	suite.Equal(t, "proxy_type", dapl.ProxyAgent, param.Proxy)
	fixture.Same(t, "agent", agent.ID(), param.Agent)
	passEvent(t, cno, q)
	called(t, agent, q)
	t.Step("a second event")
	fixture.Same(t, "agent", dapl.NoAgent, fixture.Get(cno.Query())(t).Agent)
	passEvent(t, cno, q)
	notCalled(t, agent)
}

func agentInstalledAgain(t *suite.T) {
	_, cno, q := attached(t)
	agent := newAgent(t)
	for range 3 {
		t.Must(cno.ModifyAgent(agent))
		passEvent(t, cno, q)
		called(t, agent, q)
	}
}

func agentReplaced(t *suite.T) {
	_, cno, q := attached(t)
	old, agent := newAgent(t), newAgent(t)
	t.Must(cno.ModifyAgent(old))
	t.Must(cno.ModifyAgent(agent))
	passEvent(t, cno, q)
	called(t, agent, q)
	notCalled(t, old)
	t.Step("removed")
	t.Must(cno.ModifyAgent(old))
	t.Must(cno.ModifyAgent(nil))
	passEvent(t, cno, q)
	notCalled(t, old)
}

func agentForCompletions(t *suite.T) {
	cno, stream := attachedStream(t)
	agent := newAgent(t)
	t.Must(cno.ModifyAgent(agent))
	stream.send()
	called(t, agent, stream.q)
	fixture.Eventually(t, "the completion", stream.take)
}

func agentAtTheClose(t *suite.T) {
	a, agent := fixture.Open(t), newAgent(t)
	t.Must(a.Async.ModifyCNO(stage.Owned(a.IA.CreateCNO(agent))(a)))
	t.Must(a.IA.Close())
	notCalled(t, agent)
}

// newAgent returns an agent that lasts as long as the process, so that no CNO outlives it.
func newAgent(t *suite.T) *dapl.Agent {
	agent := stage.FromHost(dapl.NewAgent())(t)
	t.Cleanup(func() { runtime.KeepAlive(agent) })
	return agent
}

// passEvent passes one event through the CNO and its dispatcher.
func passEvent(t *suite.T, cno *dapl.CNO, q *fixture.Queue) {
	triggers(t, cno, q)
	q.Expect(dapl.EventSoftware)
}

func called(t *suite.T, agent *dapl.Agent, q *fixture.Queue) {
	fixture.Same(t, "the agent's argument", q.Handle(), fixture.Get(agent.Wait(t.Wait()))(t))
}

func notCalled(t *suite.T, agent *dapl.Agent) {
	_, called := agent.Poll()
	suite.Equal(t, "the agent was called", false, called)
}
