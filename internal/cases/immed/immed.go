// Package immed holds the cases of dat_ib_post_rdma_write_immed.
package immed

import (
	"math"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
)

var basis, linked = transfer.Immediate.Basis(), transfer.Immediate.OnLink

func init() {
	transfer.Register("immed", transfer.Immediate)
	suite.Register(
		suite.Case{Name: "immed/all-bits", Basis: basis, Run: allBits,
			Rule: "Each of the 32 bits of the immediate data arrives in its place, and zero is a value like any other."},
		suite.Case{Name: "immed/leaves-receive-buffer", Basis: basis, Run: linked(leavesReceiveBuffer),
			Rule: "Immediate data takes a receive but writes nothing into it, " +
				"and reports the write's length even if that is longer."},
		suite.Case{Name: "immed/among-sends", Basis: basis, Run: linked(amongSends),
			Rule: "Immediate data and messages take the peer's receives in the order posted, " +
				"and each completion is of its own kind."},
		suite.Case{Name: "immed/data-first", Basis: basis, Run: linked(dataFirst),
			Rule: "When the immediate data arrives, the bytes of its write, and of the writes before it, are in place."},
		suite.Case{Name: "immed/waits-for-receive", Basis: basis, Run: linked(transfer.WaitsForReceive(transfer.Small)),
			Rule: "Immediate data for which the peer has no receive yet is delivered when it posts one."},
	)
}

func allBits(t *suite.T) {
	values := []uint32{0, math.MaxUint32, 0x01020304}
	for bit := range 32 {
		values = append(values, 1<<bit)
	}
	l := transfer.Immediate.Link(t)
	for _, m := range []*transfer.Move{l.Move(transfer.Small), l.Scattered(0)} {
		for _, value := range values {
			m = m.Again()
			m.Immediate = value
			m.Run()
		}
	}
}

func leavesReceiveBuffer(l transfer.Link) {
	spare := l.Far.Buffer(100)
	for _, size := range []int{transfer.Small, transfer.Medium} {
		m := l.Move(size)
		m.Landing = []dapl.Segment{spare.All()}
		m.Run()
		spare.Untouched("the receive's buffer")
	}
}

func amongSends(l transfer.Link) {
	send, write := l.As(transfer.Send), l.As(transfer.Write)
	transfer.Pipeline(l.Move(9000), send.Move(1), l.Move(2), write.Move(3), l.Move(0),
		send.Move(9000), send.Move(0), l.Move(4))
	l.Settled()
}

func dataFirst(l transfer.Link) {
	earlier, m := l.As(transfer.Write).Move(50000), l.Move(50000)
	earlier.Post()
	m.Post().Arrived()
	earlier.Moved()
	earlier.Completed()
	m.Completed()
}
