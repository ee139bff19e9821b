// Package rmr holds the cases for remote memory regions, which verbs calls memory windows.
package rmr

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "rmr/create-or-refuse", Basis: suite.Manual("dat_rmr_create"), Run: createOrRefuse,
			Rule: "A window is created, or refused with a documented error that leaks nothing and does not hold the zone."},
		suite.Case{Name: "rmr/holds-its-zone", Basis: suite.Manual("dat_rmr_query"), Run: holdsItsZone,
			Rule: "A window reports its adapter and zone, and keeps the zone from being freed."},
		suite.Case{Name: "rmr/bind", Basis: suite.Manual("dat_rmr_bind"), Run: bind,
			Rule: "A bound window opens its range to the peer, holds its region, and opens nothing beyond the range."},
	)
}

func createOrRefuse(t *suite.T) {
	a := fixture.Open(t)
	fixture.Churn(t, 5, func() {
		if rmr, err := a.PZ.CreateRMR(); err != nil {
			t.ErrorIs("create", err, refusals...)
			t.ErrorIs("what is lacking", err, dapl.SubResourceMemoryRegion, dapl.SubResourceDevice, dapl.SubNone)
		} else {
			t.Must(rmr.Close())
		}
	})
	t.NoError("free of the zone", a.PZ.Close())
}

func holdsItsZone(t *suite.T) {
	a := fixture.Open(t)
	rmr := window(t, a)
	t.ErrorIs("free of the zone", a.PZ.Close(), dapl.ErrInvalidState)
	param := fixture.Get(rmr.Query())(t)
	fixture.Same(t, "ia_handle", a.IA.Handle(), param.IA)
	fixture.Same(t, "pz_handle", a.PZ.Handle(), param.PZ)
}

func bind(t *suite.T) {
	a := fixture.Open(t)
	rmr := window(t, a)
	binds := a.Queue(fixture.Depth, dapl.StreamDTO|dapl.StreamRMRBind)
	client, server := a.Endpoint(), a.Endpoint(fixture.WithQueues(nil, binds, nil))
	fixture.Connect(client, server)
	out, target := client.Buffer(64).Fill(1), server.Buffer(256)
	key := fixture.Get(rmr.Bind(server.EP, 7, 0,
		dapl.Binding{LMR: target.LMR, Range: target.Segment(64, 64), Privileges: dapl.PrivRemoteWrite}))(t)
	fixture.Same(t, "the bind's completion", dapl.RMRBindEvent{RMR: rmr.Handle(), Cookie: 7},
		binds.Expect(dapl.EventRMRBind).RMRBind)
	t.ErrorIs("free of the region", target.Close(), dapl.ErrInvalidState)
	opened := dapl.RemoteSegment{Address: target.Segment(64, 64).Address, Length: 64, Key: key}
	stage.Writes(client, opened, out.All(), dapl.StatusSuccess)
	stage.Writes(client, opened.Slice(64, 64), out.All(), dapl.StatusRemoteAccess)
	target.HoldsOnly("the region", 64, out.Data)
}

var refusals = []error{dapl.ErrInsufficientResources, dapl.ErrModelNotSupported, dapl.ErrNotImplemented}

// window creates a window, or skips the case where there cannot be one.
func window(t *suite.T, a *fixture.Adapter) *dapl.RMR {
	rmr, err := a.PZ.CreateRMR()
	switch {
	case err == nil || a.Offered().Owes(offer.RMR):
	case t.Offers().Lacks(offer.RMR):
		t.Skipf("%s never had remote memory regions", t.Provider.Kind)
	case a.Limits.MaxRMRs == 0:
		t.Skipf("the device has no memory windows")
	}
	return stage.Owned(rmr, err)(a)
}
