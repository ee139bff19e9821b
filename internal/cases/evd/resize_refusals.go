package evd

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(suite.Case{Name: "evd/resize-beside-a-waiter", Basis: suite.Manual("dat_evd_resize"),
		Run:  resizeBesideAWaiter,
		Rule: "A resize to the present length succeeds. One beside a waiter succeeds or is refused, and spares the waiter."})
}

func resizeBesideAWaiter(t *suite.T) {
	q := fixture.Open(t).Queue(4, dapl.StreamSoftware)
	length := fixture.Get(q.Query())(t).Length
	t.NoError("the present length", q.Resize(length))
	waiter, _ := q.Waiter(1)
	if err := q.Resize(16 * length); err != nil {
		t.ErrorIs("beside a waiter", err, dapl.ErrInvalidState)
		suite.Equal(t, "length after the refusal", length, fixture.Get(q.Query())(t).Length)
	} else {
		stage.AtLeast(t, "length", 16*length, fixture.Get(q.Query())(t).Length)
	}
	t.Must(q.PostSoftware(1))
	t.NoError("the wait", waiter.Result("the wait"))
}
