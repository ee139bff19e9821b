package limits

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(
		suite.Case{
			Name: "limits/zones", Basis: suite.Manual("dat_ia_query"), Run: zones,
			Rule:    "Zones can be created up to max_pzs; the next is refused for lack of resources, until one is freed.",
			Profile: small,
		},
		suite.Case{
			Name: "limits/dispatchers", Basis: suite.Manual("dat_ia_query"), Run: dispatchers,
			Rule:    "Dispatchers can be created up to max_evds; the next is refused for lack of resources, until one is freed.",
			Profile: small,
		},
		suite.Case{
			Name: "limits/regions", Basis: suite.Manual("dat_ia_query"), Run: regions,
			Rule:    "Regions can be created up to max_lmrs; the next is refused for lack of resources, until one is freed.",
			Profile: small,
		},
		suite.Case{
			Name: "limits/endpoints", Basis: suite.Manual("dat_ia_query"), Run: endpoints,
			Rule:    "Endpoints can be created up to max_eps; the next is refused for lack of resources, until one is freed.",
			Profile: small,
		},
	)
}

func zones(t *suite.T) {
	a := fixture.Open(t)
	exhaust(t, a, a.Limits.MaxPZs, func() (fixture.Closable, error) { return a.IA.CreatePZ() })
}

func dispatchers(t *suite.T) {
	a := fixture.Open(t)
	exhaust(t, a, a.Limits.MaxEVDs, func() (fixture.Closable, error) { return a.IA.CreateEVD(1, dapl.StreamDTO, nil) })
}

func regions(t *suite.T) {
	a := fixture.Open(t)
	b := a.Buffer(8)
	exhaust(t, a, a.Limits.MaxLMRs, func() (fixture.Closable, error) { return a.IA.Register(a.PZ, b.Memory, b.Offset, 8, dapl.PrivAll) })
}

func endpoints(t *suite.T) {
	a := fixture.Open(t)
	first := a.Endpoint(fixture.WithDepth(1))
	exhaust(t, a, a.Limits.MaxEPs, func() (fixture.Closable, error) {
		return a.TryEndpoint(fixture.WithDepth(1), fixture.WithQueues(first.Recv, first.Request, first.Conn))
	})
}

// exhaust creates objects until one is refused. That must be at the limit, less the few that the
// provider, the libraries below it and the fixture hold.
func exhaust(t *suite.T, a *fixture.Adapter, limit int, create func() (fixture.Closable, error)) {
	const othersOwn = 8
	var last fixture.Closable
	made := 0
	for ; made <= limit; made++ {
		object, err := create()
		if err != nil {
			break
		}
		last = object
		a.Own(object)
	}
	if made < limit-othersOwn || made > limit {
		t.Fatalf("objects created", "%d, with a limit of %d", made, limit)
	}
	t.Step("at the limit")
	fixture.Churn(t, 2, func() { t.ErrorIs("one more", fixture.Err(create()), dapl.ErrInsufficientResources) })
	t.Step("after a free")
	t.Must(last.Close())
	a.Own(fixture.Get(create())(t))
}
