package evd

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "evd/resize-grows", Basis: suite.Manual("dat_evd_resize"), Run: resizeGrows,
			Rule: "A dispatcher that was made longer reports the new length."},
		suite.Case{Name: "evd/resize-by-one", Basis: suite.Manual("dat_evd_resize"), Run: resizeByOne,
			Rule: "A dispatcher can be made longer by a single event."},
		suite.Case{Name: "evd/resize-shrinks", Basis: suite.Manual("dat_evd_resize"), Run: resizeShrinks,
			Rule: "An empty dispatcher can be asked for a shorter length."},
		suite.Case{Name: "evd/resize-keeps-events", Basis: suite.Manual("dat_evd_resize"), Run: resizeKeepsEvents,
			Rule: "Making a dispatcher longer keeps its queued events and their order."},
		suite.Case{Name: "evd/resize-below-its-events", Basis: suite.Manual("dat_evd_resize"), Run: resizeBelowItsEvents,
			Rule: "Asking for fewer places than there are events loses none of them."},
		suite.Case{Name: "evd/resize-invalid", Basis: suite.Manual("dat_evd_resize"), Run: resizeInvalid,
			Rule: "A length past max_evd_qlen, or a negative one, is refused and changes nothing."},
		suite.Case{Name: "evd/resize-to-the-limit", Basis: suite.Manual("dat_evd_resize"), Run: resizeToTheLimit,
			Profile: "small", Rule: "A dispatcher can be made as long as max_evd_qlen."},
		suite.Case{Name: "evd/resize-when-full", Basis: suite.Manual("dat_evd_resize"), Run: resizeWhenFull,
			Rule: "A full dispatcher that is made longer takes as many more events as it has gained places."},
		suite.Case{Name: "evd/resize-dto", Basis: suite.Manual("dat_evd_resize"), Run: resizeDTO,
			Rule: "A dispatcher of completions can be made longer, and then serves an endpoint."},
		suite.Case{Name: "evd/resize-makes-room", Basis: suite.Manual("dat_evd_resize"), Run: resizeMakesRoom,
			Rule: "A dispatcher that was made longer holds that many events."},
	)
}

func resizeGrows(t *suite.T) {
	q := softwareQueue(t, 4)
	resize(t, q, 100)
	q.Empty("afterwards")
}

func resizeByOne(t *suite.T) {
	q := softwareQueue(t, 4)
	length := lengthOf(t, q)
	if resize(t, q, length+1) {
		length++
	}
	t.Step("fill")
	holds(t, q, length)
}

func resizeShrinks(t *suite.T) {
	q := softwareQueue(t, 100)
	if resize(t, q, 4) {
		holds(t, q, 4)
	}
}

func resizeKeepsEvents(t *suite.T) {
	q := queueWith(t, fixture.Open(t), 4, 3)
	resize(t, q, 2000)
	drain(t, q, 3)
}

func resizeBelowItsEvents(t *suite.T) {
	q := queueWith(t, fixture.Open(t), 8, 6)
	if err := q.Resize(2); err != nil {
		t.ErrorIs("resize", err, dapl.ErrInvalidState)
	}
	drain(t, q, 6)
}

func resizeInvalid(t *suite.T) {
	a := fixture.Open(t)
	q := queueWith(t, a, 8, 2)
	before := lengthOf(t, q)
	t.ErrorIs("too long", q.Resize(a.Limits.MaxEVDQueueLength+1), dapl.ErrInvalidParameter, dapl.ErrInsufficientResources)
	t.ErrorIs("negative", q.Resize(-1), dapl.ErrInvalidParameter, dapl.ErrInvalidState)
	suite.Equal(t, "length afterwards", before, lengthOf(t, q))
	drain(t, q, 2)
	t.Step("completions")
	q = a.Queue(8, dapl.StreamDTO)
	t.ErrorIs("too long", q.Resize(a.Limits.MaxEVDQueueLength+1), dapl.ErrInvalidParameter, dapl.ErrInsufficientResources)
	resize(t, q, lengthOf(t, q))
	fixture.Ping(stage.ReceivingOn(a, q))
}

func resizeToTheLimit(t *suite.T) {
	a := fixture.Open(t)
	resize(t, a.Queue(4, dapl.StreamSoftware), a.Limits.MaxEVDQueueLength)
}

func resizeWhenFull(t *suite.T) {
	t.Leaves(dapl.EventAsyncEVDOverflow)
	q := softwareQueue(t, 1)
	before := lengthOf(t, q)
	post(t, q, 0, before)
	resize(t, q, 64)
	post(t, q, before, lengthOf(t, q)-before)
	t.ErrorIs("one event too many", q.PostSoftware(0), dapl.ErrQueueFull)
	if err := q.Resize(32); err != nil {
		t.ErrorIs("a resize below them", err, dapl.ErrInvalidState)
	}
	t.Must(q.Close()) // To take the events is for evd/resize-keeps-events.
}

func resizeDTO(t *suite.T) {
	a := fixture.Open(t)
	q := a.Queue(4, dapl.StreamDTO)
	stage.Promptly(t, "dat_evd_resize", func() error { return q.Resize(200) })
	stage.AtLeast(t, "evd_qlen", 200, lengthOf(t, q))
	client, server := stage.ReceivingOn(a, q)
	deliver(t, client, server, 0, 40)
	for cookie := range uint64(40) {
		server.Received(cookie + 1)
	}
}

// resize fails the case unless the dispatcher gets that length. A refusal must leave it as it was.
func resize(t *suite.T, q *fixture.Queue, length int) bool {
	before := lengthOf(t, q)
	if !t.NoError("", q.Resize(length)) {
		suite.Equal(t, "the length after the refusal", before, lengthOf(t, q))
		return false
	}
	return suite.Equal(t, "the reported length is enough", true, lengthOf(t, q) >= length)
}

func resizeMakesRoom(t *suite.T) {
	q := softwareQueue(t, 4)
	resize(t, q, 2000)
	holds(t, q, 2000)
}
