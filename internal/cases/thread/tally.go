package thread

import (
	"sync/atomic"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

// stream completes n receives of to, with cookies from first on, and leaves them on its dispatcher.
func stream(t *suite.T, from, to *fixture.Endpoint, first, n int) {
	out, in := from.Buffer(8), to.Buffer(8)
	for i := range n {
		t.Must(to.PostRecv(uint64(first+i), 0, in.All()))
	}
	for i := range uint64(n) {
		t.Must(from.PostSend(i, 0, out.All()))
	}
	for i := range uint64(n) {
		from.Sent(i)
	}
}

// tally counts, across threads, how often each cookie has completed.
type tally struct {
	counts []atomic.Int32
	total  atomic.Int64
}

func newTally(cookies int) *tally { return &tally{counts: make([]atomic.Int32, cookies)} }

func (s *tally) drain(t *suite.T, q *fixture.Queue) {
	var event dapl.Event
	for fixture.Get(q.Poll(&event))(t) {
		suite.Require(t, "status", dapl.StatusSuccess, event.DTO.Status)
		if event.DTO.Cookie >= uint64(len(s.counts)) {
			t.Fatalf("cookie", "%#x was never posted", event.DTO.Cookie)
		}
		s.counts[event.DTO.Cookie].Add(1)
		s.total.Add(1)
	}
}

func (s *tally) complete() bool { return s.total.Load() >= int64(len(s.counts)) }

func (s *tally) check(t *suite.T) {
	for cookie := range s.counts {
		suite.Equal(t, "completions of one cookie", 1, s.counts[cookie].Load())
	}
}
