// Package write holds the cases of dat_ep_post_rdma_write.
package write

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

var basis, linked = transfer.Write.Basis(), transfer.Write.OnLink

func init() {
	transfer.Register("write", transfer.Write)
	suite.Register(
		suite.Case{Name: "write/longer-remote", Basis: basis, Run: linked(longerRemote),
			Rule: "A remote buffer longer than the local segments is written only as far as they go."},
		suite.Case{Name: "write/shorter-remote", Basis: basis, Run: linked(shorterRemote),
			Rule: "A remote buffer too short for the local segments gives DAT_LENGTH_ERROR."},
		suite.Case{Name: "write/takes-no-receive", Basis: basis, Run: linked(takesNoReceive),
			Rule: "An RDMA write neither uses nor completes a receive of the peer."},
		suite.Case{Name: "write/before-send", Basis: basis, Run: linked(beforeSend),
			Rule: "When a message arrives, the RDMA writes posted before it are in place."},
		suite.Case{Name: "write/overlapping", Basis: basis, Run: linked(overlapping),
			Rule: "Where the RDMA writes of one endpoint overlap, the last one posted wins."},
		suite.Case{Name: "write/without-read-depth", Basis: basis, Run: withoutReadDepth,
			Rule: "Endpoints that allow no RDMA reads can still write to each other."},
	)
}

func longerRemote(l transfer.Link) {
	for _, size := range []int{transfer.Small, transfer.Medium} {
		m := l.Move(size)
		m.Remote.Length += 32
		m.Run()
	}
}

func shorterRemote(l transfer.Link) {
	m := l.Move(transfer.Medium)
	m.Remote.Length--
	m.Refused(dapl.ErrLengthError)
}

func takesNoReceive(l transfer.Link) {
	message := l.As(transfer.Send).Move(transfer.Medium).Offer()
	l.Move(transfer.Small).Run()
	l.Move(transfer.Medium).Run()
	message.Unmoved()
	message.Deliver()
}

func beforeSend(l transfer.Link) {
	data, notice := l.Move(100000).With(dapl.CompletionSuppress), l.As(transfer.Send).Move(1)
	data.Post()
	notice.Post().Arrived()
	data.Moved()
	notice.Completed()
}

func overlapping(l transfer.Link) {
	const size = 20000
	target, want := l.Far.Buffer(size), make([]byte, size)
	spans := []transfer.Span{{Length: size}, {Offset: size - 10, Length: 10},
		{Offset: 5000, Length: 9000}, {Offset: 13990, Length: 20}}
	for i, span := range spans {
		source := l.Near.Buffer(span.Length).Fill(uint64(i))
		copy(want[span.Offset:], source.Data)
		l.T.Must(l.Near.PostRDMAWrite(uint64(i), 0, target.Remote(span.Offset, span.Length), source.All()))
	}
	for i := range spans {
		l.Near.Sent(uint64(i))
	}
	l.Settled()
	target.HoldsAt("the destination", 0, want)
}

func withoutReadDepth(t *suite.T) {
	noReads := []fixture.Option{func(s *fixture.EndpointSpec) { s.Attr.MaxRDMAReadIn, s.Attr.MaxRDMAReadOut = 0, 0 }}
	l := transfer.Write.Subject(t).Unlinked(noReads, noReads).Connect()
	l.Move(transfer.Medium).Run()
	l.Reverse().Move(transfer.Medium).Run()
}
