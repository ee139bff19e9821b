// Package read holds the cases of dat_ep_post_rdma_read.
package read

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

var basis, linked, opened = transfer.Read.Basis(), transfer.Read.OnLink, transfer.Read.OnSubject

func init() {
	transfer.Register("read", transfer.Read)
	suite.Register(
		suite.Case{Name: "read/longer-local", Basis: basis, Run: linked(longerLocal),
			Rule: "Local segments longer than the remote buffer are filled only as far as it goes."},
		suite.Case{Name: "read/shorter-local", Basis: basis, Run: linked(shorterLocal),
			Rule: "Local segments too short for the remote buffer give DAT_LENGTH_ERROR."},
		suite.Case{Name: "read/after-write", Basis: basis, Run: linked(afterWrite),
			Rule: "An RDMA read sees the RDMA write that the endpoint posted before it."},
		suite.Case{Name: "read/fresh-data", Basis: basis, Run: freshData,
			Rule: "Reading the same range again brings what it holds now."},
		suite.Case{Name: "read/unequal-depths", Basis: basis, Run: opened(unequalDepths),
			Rule: "Overlapping reads succeed in both directions when each direction has a depth of its own."},
		suite.Case{Name: "read/responder-depth", Basis: basis, Ranks: 2, Run: responderDepth,
			Rule: "The device is set to serve as many reads as max_rdma_read_in allows the peer, " +
				"whatever max_rdma_read_out is."},
		suite.Case{Name: "read/initiator-depth", Basis: basis, Ranks: 2, Run: initiatorDepth,
			Rule: "The device is set to issue max_rdma_read_out reads at once if the peer can serve them, " +
				"whatever max_rdma_read_in is."},
	)
}

func longerLocal(l transfer.Link) {
	const length = transfer.Medium
	m := l.Move(length + 32)
	m.Remote.Length = length
	got := int(m.Post().Near.Sent(m.Cookie).DTO.Length)
	suite.Equal(l.T, "the request's length", length, got)
	// Whatever length is reported, just that much must have come.
	m.Here.HoldsOnly("the bytes reported", int(m.Local[0].Address-m.Here.All().Address), m.Payload()[:min(got, length+32)])
	l.Settled()
}

func shorterLocal(l transfer.Link) {
	m := l.Move(transfer.Medium)
	m.Remote.Length++
	m.Refused(dapl.ErrLengthError)
}

func afterWrite(l transfer.Link) {
	write := l.As(transfer.Write).Move(50000)
	back := l.Near.Buffer(100)
	write.Post()
	l.T.Must(l.Near.PostRDMARead(1, 0, write.Remote.Slice(50000-100, 100), back.All()))
	write.Completed()
	l.Near.Sent(1)
	back.HoldsAt("what was read back", 0, write.Payload()[50000-100:])
}

func freshData(t *suite.T) {
	m := transfer.Read.Link(t).Move(transfer.Small)
	for range 3 {
		m = m.Again()
		m.Run()
	}
}

const shallow, deep = 1, 4

func depths(a *fixture.Adapter, in, out int) fixture.Option {
	a.NeedAtLeast(offer.ReadsIn, deep)
	a.NeedAtLeast(offer.ReadsOut, deep)
	return func(s *fixture.EndpointSpec) { s.Attr.MaxRDMAReadIn, s.Attr.MaxRDMAReadOut = in, out }
}

func unequalDepths(s transfer.Subject) {
	reader := []fixture.Option{depths(s.Adapter, shallow, deep)}
	server := []fixture.Option{depths(s.Adapter, deep, shallow)}
	for _, l := range []transfer.Link{s.Unlinked(reader, server).Connect(), s.Unlinked(server, reader).Connect()} {
		var moves []*transfer.Move
		for range 2 * deep {
			moves = append(moves, l.Move(5000), l.Reverse().Move(3000))
		}
		transfer.Pipeline(moves...)
	}
}

// eachWay connects two ranks twice: the active side reads deeply, then the passive side does. It
// passes check what this rank asked for, and what reached the device.
func eachWay(t *suite.T, check func(asked dapl.EPAttr, set harness.QPAttributes)) {
	a := fixture.Open(t)
	t.Step(transfer.Side(t))
	for _, reader := range []int{fixture.Client, fixture.Server} {
		in, out := deep, shallow
		if t.Rank() == reader {
			in, out = shallow, deep
		}
		e := a.Endpoint(depths(a, in, out))
		fixture.ConnectAcross(e)
		check(e.Attr, fixture.Snapshot(t).Requested.RC)
	}
}

func responderDepth(t *suite.T) {
	eachWay(t, func(asked dapl.EPAttr, set harness.QPAttributes) {
		if set.ReadsIn < asked.MaxRDMAReadIn {
			suite.Equal(t, "max_dest_rd_atomic", asked.MaxRDMAReadIn, set.ReadsIn)
		}
	})
}

func initiatorDepth(t *suite.T) {
	eachWay(t, func(asked dapl.EPAttr, set harness.QPAttributes) {
		suite.Equal(t, "max_rd_atomic", asked.MaxRDMAReadOut, set.ReadsOut)
	})
}
