package ia

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "ia/close-graceful-dispatchers", Basis: suite.Manual("dat_ia_close"), Run: heldByDispatchers,
			LeavesOpen: true,
			Rule:       "Any dispatcher of the consumer's holds an adapter open, whoever made the asynchronous one."},
		suite.Case{Name: "ia/setting-cm-table-full", Basis: settings, Run: settingCMTableFull, Only: datagramCM,
			Env:  map[string]string{"DAPL_UCM_ENTRY_BITS": "2", "DAPL_UCM_ARRAY_BITS": "4"},
			Rule: "When the table of connection ids is full a connect lacks resources; ids that are freed are used again."},
	)
}

func heldByDispatchers(t *suite.T) {
	first := fixture.Open(t)
	shared := dapl.DefaultOpenOptions()
	shared.AsyncEVD = first.Async.Handle()
	for _, options := range []dapl.OpenOptions{dapl.DefaultOpenOptions(), shared} {
		ia := fixture.Get(dapl.OpenWith(t.Provider.Name, options))(t)
		for _, streams := range []dapl.EVDFlags{dapl.StreamSoftware, dapl.StreamDTO} {
			evd := fixture.Get(ia.CreateEVD(4, streams, nil))(t)
			if err := ia.CloseWith(dapl.Graceful); t.ErrorIs("close", err, dapl.ErrInvalidState) {
				t.ErrorIs("close", err, dapl.SubInvalidStateIAInUse, dapl.SubNone)
			}
			t.Must(evd.Close())
		}
		if options.AsyncEVD == 0 { // Closing the other has a case of its own.
			t.NoError("close", ia.CloseWith(dapl.Graceful))
		}
	}
}

func settingCMTableFull(t *suite.T) {
	const ids = 16
	a, listener := stage.Listening(t)
	for range ids { // more connections than there are ids
		client, server := a.Endpoint(fixture.WithDepth(1)), a.Endpoint(fixture.WithDepth(1))
		listener.Join(client, server)
		fixture.Disconnect(client, server, dapl.Graceful)
		stage.Free(client, server)
		fixture.Idle(t) // The thread gives the ids back only when no message keeps it busy.
	}
	t.Step("fill the table")
	nobody := fixture.Target{Address: a.Address, Qualifier: 1}
	nobody.Address[5] ^= 0x40 // another queue pair's number, from which nothing comes back
	var waiting []*fixture.Endpoint
	var err error
	for err == nil && len(waiting) <= ids {
		waiting = append(waiting, a.Endpoint(fixture.WithDepth(1)))
		err = waiting[len(waiting)-1].Connect(nobody.Address, nobody.Qualifier, dapl.Forever, nil)
	}
	t.ErrorIs("a connect too many", err, dapl.ErrInsufficientResources)
	stage.AtLeast(t, "connects before that", ids/4, len(waiting)-1)
}
