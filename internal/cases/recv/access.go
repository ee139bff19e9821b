package recv

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(
		suite.Case{Name: "recv/too-short", Basis: basis, Run: opened(tooShort),
			Rule: "A message one byte longer than its receive gives a length error, writes nothing past it, " +
				"and fails the send."},
		suite.Case{Name: "recv/local-privilege", Basis: basis, Run: linked(localPrivilege),
			Rule: "Nothing is received into memory without the local write privilege."},
		suite.Case{Name: "recv/local-bounds", Basis: basis, Run: opened(localBounds),
			Rule: "A segment that starts before its LMR, or ends after it, is an error."},
		suite.Case{Name: "recv/local-zone", Basis: basis, Run: linked(localZone),
			Rule: "Nothing is received into memory of another protection zone."},
		suite.Case{Name: "recv/local-key-freed", Basis: basis, Run: linked(localKeyFreed),
			Rule: "Nothing is received with the context of a freed LMR."},
	)
}

func tooShort(s transfer.Subject) {
	for _, room := range []int{0, transfer.Small, s.Adapter.MTU()} {
		s.T.Step(fmt.Sprintf("room for %d", room))
		l := s.Link()
		m := l.Between(l.Near.Buffer(room+1), l.Far.Buffer(room+1), 0, transfer.Span{Length: room + 1})
		if m.Landing[0].Length--; room == 0 {
			m.Landing = nil // An empty segment has a case of its own.
		}
		m.Post().Ends(dapl.StatusRemoteResponder)
		transfer.AwaitPeerFailure(m.Far)
		ends(m, dapl.StatusLocalLength)
		m.There.HoldsAt("the byte past the receive", room, []byte{fixture.Blank})
	}
}

// target is where the messages of these cases land. It leaves room for a shifted region.
var target = transfer.Span{Offset: 8, Length: transfer.Medium}

// forbidden receives with the key of another region, or with no region given, of one that has been freed.
func forbidden(l transfer.Link, v transfer.Violation, region func(*transfer.Move) *dapl.LMR) *transfer.Move {
	m := l.Reverse().Scattered(target.Offset, target)
	if m.Landing[0].Length = uint32(target.Length); region == nil {
		m.T.Must(m.There.Close())
	} else {
		m.Landing[0].Key = region(m).Registration().LMRContext
	}
	if err := m.Far.PostRecv(m.RecvCookie, 0, m.Landing...); err != nil {
		m.T.ErrorIs("the post", err, v.Code)
		return m
	}
	m.T.Must(m.Try())
	ends(m, v.Status)
	refusedByReceiver(m)
	return m
}

// refusedByReceiver takes what follows a failed receive at the active side.
func refusedByReceiver(m *transfer.Move) {
	m.Reverse().Broken()
	transfer.AwaitPeerFailure(m.Near)
	// The receiver's disconnect may overtake its negative acknowledgement.
	m.Near.Request.Finished(m.Cookie, dapl.StatusRemoteResponder, dapl.StatusFlushed)
}

func localPrivilege(l transfer.Link) {
	forbidden(l, transfer.LocalPrivileges, func(m *transfer.Move) *dapl.LMR {
		return m.Alias(m.There, target, m.FarZone, dapl.PrivLocalRead|dapl.PrivRemoteRead)
	}).Unmoved()
}

func localBounds(s transfer.Subject) {
	for _, shift := range transfer.Shifts {
		forbidden(s.Link(), transfer.LocalBounds,
			func(m *transfer.Move) *dapl.LMR {
				return m.Alias(m.There, target.Shift(shift), m.FarZone, dapl.PrivAll)
			})
	}
}

func localZone(l transfer.Link) {
	forbidden(l, transfer.LocalProtection,
		func(m *transfer.Move) *dapl.LMR { return m.Alias(m.There, target, m.NearZone, dapl.PrivAll) }).Unmoved()
}

func localKeyFreed(l transfer.Link) { forbidden(l, transfer.LocalPrivileges, nil).Unmoved() }
