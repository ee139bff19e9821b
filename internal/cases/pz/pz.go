// Package pz holds the cases for protection zones.
package pz

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "pz/query", Basis: suite.Manual("dat_pz_query"), Run: query,
			Rule: "A zone reports the adapter that it was created on."},
		suite.Case{Name: "pz/own-domain", Basis: suite.Manual("dat_pz_create"), Run: ownDomain,
			Rule: "Each zone has a protection domain of its own, from its creation until it is freed."},
		suite.Case{Name: "pz/free-with-regions", Basis: suite.Manual("dat_pz_free"), Run: freeWithRegions,
			Rule: "A zone cannot be freed until the last of its regions is, and the refusal leaves it usable."},
		suite.Case{Name: "pz/free-with-endpoint", Basis: suite.Manual("dat_pz_free"), Run: freeWithEndpoint,
			Rule: "A zone cannot be freed while an endpoint is in it, and the refusal leaves the endpoint usable."},
		suite.Case{Name: "pz/free-after-endpoint", Basis: suite.Manual("dat_pz_free"), Run: freeAfterEndpoint,
			Rule: "Freeing an endpoint, or failing to create one, releases its zone."},
		suite.Case{Name: "pz/free-with-srq", Basis: suite.Robustness, Run: freeWithSRQ,
			Rule: "A zone cannot be freed while a shared receive queue is in it, and can be afterwards."},
		suite.Case{Name: "pz/foreign-source", Basis: suite.Manual("dat_ep_post_send"), Run: foreignSource,
			Rule: "An endpoint cannot send from a region of another zone."},
		suite.Case{Name: "pz/foreign-target", Basis: suite.Manual("dat_ep_post_rdma_write"), Run: foreignTarget,
			Rule: "A peer cannot write to a region that is in another zone than the endpoint it is connected to."},
		suite.Case{Name: "pz/between-zones", Basis: suite.Manual("dat_ep_create"), Run: betweenZones,
			Rule: "Endpoints of different zones connect, and each reaches the memory of its own."},
		suite.Case{Name: "pz/churn", Basis: suite.Robustness, Run: churn,
			Rule: "Creating and freeing zones leaves nothing behind."},
	)
}

func query(t *suite.T) {
	first, second := fixture.Open(t), fixture.Open(t)
	fixture.Same(t, "ia_handle of the first adapter's zone", first.IA.Handle(), fixture.Get(first.PZ.Query())(t).IA)
	fixture.Same(t, "ia_handle of the second adapter's zone", second.IA.Handle(), fixture.Get(second.PZ.Query())(t).IA)
}

func ownDomain(t *suite.T) {
	a := fixture.Open(t)
	before := fixture.Live(t, harness.PD)
	first, second := a.Zone(), a.Zone()
	suite.Equal(t, "new domains after two creations", 2, fixture.Live(t, harness.PD)-before)
	t.Must(first.Close())
	suite.Equal(t, "new domains after one free", 1, fixture.Live(t, harness.PD)-before)
	t.Must(second.Close())
	suite.Equal(t, "new domains after both frees", 0, fixture.Live(t, harness.PD)-before)
}

func freeWithRegions(t *suite.T) {
	a := fixture.Open(t)
	first, second := a.Buffer(8), a.Buffer(8)
	t.ErrorIs("free with two regions", a.PZ.Close(), dapl.ErrInvalidState)
	t.Must(first.Close())
	t.ErrorIs("free with one region", a.PZ.Close(), dapl.ErrInvalidState)
	t.Step("use the zone again")
	t.Must(a.Buffer(8).Close())
	t.Must(second.Close())
	t.NoError("free with no region", a.PZ.Close())
}

func freeWithEndpoint(t *suite.T) {
	a := fixture.Open(t)
	zone := a.Zone()
	inside := a.Endpoint(fixture.WithZone(zone))
	t.ErrorIs("free with an endpoint", zone.Close(), dapl.ErrInvalidState)
	t.Step("use the endpoint")
	stage.JoinAndPing(a.Listen(), inside, a.Endpoint())
}

func freeAfterEndpoint(t *suite.T) {
	a := fixture.Open(t)
	t.Must(a.Endpoint().Close())
	_, err := a.TryEndpoint(fixture.WithDepth(a.Limits.MaxDTOsPerEP + 1))
	t.ErrorIs("an endpoint that is too deep", err, dapl.ErrInvalidParameter, dapl.ErrInsufficientResources)
	t.NoError("free", a.PZ.Close())
}

func freeWithSRQ(t *suite.T) {
	a := fixture.Open(t)
	srq := a.SRQ(4)
	t.ErrorIs("free with a queue", a.PZ.Close(), dapl.ErrInvalidState)
	t.Must(srq.Close())
	t.NoError("free without it", a.PZ.Close())
}

func foreignSource(t *suite.T) {
	client, server := fixture.Pair(t)
	// An inline send is copied by the processor, which knows no zones.
	foreign, in := foreignBuffer(client.Adapter, 4096).Fill(1), server.Buffer(4096)
	t.Must(server.PostRecv(1, 0, in.All()))
	if err := client.PostSend(2, 0, foreign.All()); err != nil {
		t.ErrorIs("post", err, dapl.ErrProtectionViolation)
	} else {
		client.Request.Finished(2, dapl.StatusLocalProtection)
	}
	in.Untouched("the peer's buffer")
}

func foreignTarget(t *suite.T) {
	client, server := fixture.Pair(t)
	out, foreign := client.Buffer(64).Fill(1), foreignBuffer(server.Adapter, 64)
	stage.Writes(client, foreign.AllRemote(), out.All(), dapl.StatusRemoteAccess)
	foreign.Untouched("the region")
}

func betweenZones(t *suite.T) {
	a := fixture.Open(t)
	client, server := a.Endpoint(fixture.WithZone(a.Zone())), a.Endpoint(fixture.WithZone(a.Zone()))
	fixture.Connect(client, server)
	out, in := client.Buffer(4096).Fill(1), server.Buffer(4096)
	stage.Writes(client, in.AllRemote(), out.All(), dapl.StatusSuccess)
	fixture.Ping(client, server)
	in.Holds("written bytes", 1)
}

func churn(t *suite.T) {
	a := fixture.Open(t)
	fixture.Churn(t, 50, func() { t.Must(a.Zone().Close()) })
}

func foreignBuffer(a *fixture.Adapter, size int) *fixture.Buffer {
	return a.BufferWith(fixture.BufferSpec{Size: size, Privileges: dapl.PrivAll, PZ: a.Zone()})
}
