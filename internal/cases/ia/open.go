// Package ia holds the cases for opening, querying and closing adapters, and for the DAPL_* settings.
package ia

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "ia/open-twice", Basis: suite.Manual("dat_ia_open"), Run: openTwice,
			Rule: "Two opens of one name are separate adapters, whose endpoints can connect to each other."},
		suite.Case{Name: "ia/outlives-an-earlier-open", Basis: suite.Manual("dat_ia_close"), Run: outlivesAnEarlierOpen,
			Rule: "Closing the first of two opens leaves the second's connections working, and lets it make more."},
		suite.Case{Name: "ia/reopen", Basis: suite.Manual("dat_ia_open"), Run: reopen,
			Rule: "After the last close, which unloads the provider, the adapter opens and works again."},
		suite.Case{Name: "ia/many-opens", Basis: suite.Manual("dat_ia_open"), Run: manyOpens,
			Rule: "A hundred opens, more than libdat2's first table of handles holds, each keep their identity."},
		suite.Case{Name: "ia/open-close-loop", Basis: suite.Manual("dat_ia_close"), Run: openCloseLoop,
			Rule: "Opening and closing an adapter leaves no verbs object, channel, descriptor, thread or memory behind."},
		suite.Case{Name: "ia/second-open-loop", Basis: suite.Manual("dat_ia_close"), Run: secondOpenLoop,
			Rule: "Opening and closing a second adapter beside an open one leaves nothing behind."},
		suite.Case{Name: "ia/async-dispatcher", Basis: suite.Manual("dat_ia_open"), Run: asyncDispatcher,
			Rule: "An open creates an empty asynchronous dispatcher of at least the length asked for, " +
				"which dat_ia_query returns."},
		suite.Case{Name: "ia/async-dispatcher-passed-in", Basis: suite.Manual("dat_ia_open"), Run: asyncDispatcherPassedIn,
			Rule: "An open can be given an earlier open's asynchronous dispatcher, which its close does not destroy."},
		suite.Case{Name: "ia/async-dispatcher-exists", Basis: suite.Manual("dat_ia_open"), Run: asyncDispatcherExists,
			Rule: "A second open may say DAT_EVD_ASYNC_EXISTS in place of a dispatcher."},
		suite.Case{Name: "ia/open-invalid", Basis: suite.Manual("dat_ia_open"), Run: openInvalid,
			Rule: "An open with a queue length below 1 fails, leaves no verbs object, and does not spoil the next."},
		suite.Case{Name: "ia/short-gid", Basis: suite.Robustness, Run: connects, Profile: "short-gid",
			Env:  map[string]string{"DAPL_DBG_TYPE": "0"},
			Rule: "A port whose GID prints as briefly as fe80::2 can connect, with the provider's logging off."},
		suite.Case{Name: "ia/ethernet", Basis: suite.Robustness, Run: connects, Profile: "ethernet",
			Only: suite.Only{Kinds: []harness.Kind{harness.SCM, harness.CMA}, Because: "this provider finds its peers by LID"},
			Rule: "On an Ethernet link layer, which has no LIDs, endpoints connect and pass messages."},
	)
}

func openTwice(t *suite.T) {
	first, second := fixture.Open(t), fixture.Open(t)
	suite.Equal(t, "the handles differ", true, first.IA.Handle() != second.IA.Handle())
	suite.Equal(t, "the asynchronous dispatchers differ", true, first.Async.Handle() != second.Async.Handle())
	stage.JoinAndPing(second.Listen(), first.Endpoint(), second.Endpoint())
}

func outlivesAnEarlierOpen(t *suite.T) {
	first, second := fixture.Open(t), fixture.Open(t)
	client, server := second.Pair()
	t.Must(first.IA.Close())
	fixture.Ping(client, server)
	fixture.Ping(second.Pair())
}

func reopen(t *suite.T) {
	for _, step := range []string{"first open", "second open"} {
		t.Step(step)
		a := fixture.Open(t)
		fixture.Ping(a.Pair())
		a.Close()
	}
}

func manyOpens(t *suite.T) {
	adapters := make([]*fixture.Adapter, 100)
	for i := range adapters {
		adapters[i] = fixture.Open(t)
		if i == 0 {
			adapters[i].NeedAtLeast(offer.Zones, len(adapters)+1) // One is the provider's own.
		}
		t.Must(adapters[i].IA.SetConsumerContext(uint64(i)))
	}
	for i, a := range adapters {
		fixture.Same(t, "consumer context", uint64(i), fixture.Get(a.IA.ConsumerContext())(t))
		fixture.Same(t, "the zone's ia_handle", a.IA.Handle(), fixture.Get(a.PZ.Query())(t).IA)
	}
}

func openCloseLoop(t *suite.T) {
	const rounds = 3
	fixture.NoGrowth(t, fixture.Residue(t, func() {
		for range rounds {
			fixture.Open(t).Close()
		}
	}), rounds, "left by each open")
}

func secondOpenLoop(t *suite.T) {
	fixture.Open(t)
	fixture.Churn(t, 10, func() { fixture.Open(t).Close() })
}

func asyncDispatcher(t *suite.T) {
	options := dapl.DefaultOpenOptions()
	options.AsyncQueueLength = 300
	a := fixture.OpenWith(t, options)
	fixture.Same(t, "the dispatcher from dat_ia_query", a.Async.Handle(), fixture.Get(a.IA.Query())(t).AsyncEVD)
	param := fixture.Get(a.Async.Query())(t)
	suite.Equal(t, "evd_qlen is long enough", true, param.Length >= 300)
	suite.Equal(t, "evd_flags", dapl.StreamAsync, param.Streams&dapl.StreamAsync)
	t.ErrorIs("free of the dispatcher", a.Async.Close(), dapl.ErrInvalidState)
	t.Step("after a connection's life")
	stage.WorksThenEnds(a.Pair())
	a.Async.Empty("the dispatcher")
}

func asyncDispatcherPassedIn(t *suite.T) {
	first := fixture.Open(t)
	options := dapl.DefaultOpenOptions()
	options.AsyncEVD, options.AsyncQueueLength = first.Async.Handle(), -1
	second := fixture.OpenWith(t, options)
	fixture.Same(t, "the dispatcher from dat_ia_query", first.Async.Handle(), fixture.Get(second.IA.Query())(t).AsyncEVD)
	stage.WorksThenEnds(second.Pair())
	second.FreeObjects()
	t.Step("close the second adapter")
	second.Close()
	first.Async.Empty("the dispatcher")
}

func asyncDispatcherExists(t *suite.T) {
	first, options := fixture.Open(t), dapl.DefaultOpenOptions()
	options.AsyncEVD = dapl.AsyncEVDExists
	if ia, err := dapl.OpenWith(t.Provider.Name, options); t.NoError("", err) {
		t.Must(ia.Close())
		fixture.Ping(fixture.OpenWith(t, options).Pair())
	}
	fixture.Ping(first.Pair())
}

func openInvalid(t *suite.T) {
	options := dapl.DefaultOpenOptions()
	options.AsyncQueueLength = -1
	t.ErrorIs("open", fixture.Err(dapl.OpenWith(t.Provider.Name, options)), dapl.ErrInvalidParameter)
	options.AsyncQueueLength = 0
	t.ErrorIs("open with no room", fixture.Err(dapl.OpenWith(t.Provider.Name, options)), dapl.ErrInvalidParameter)
	fixture.NoObjects(t, "left by the failed open")
	fixture.Ping(fixture.Pair(t))
}

func connects(t *suite.T) { stage.WorksThenEnds(fixture.Pair(t)) }
