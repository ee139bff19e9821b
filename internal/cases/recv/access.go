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
		suite.Case{Name: "recv/too-short", Basis: basis, Run: tooShort,
			Rule: "A message one byte longer than its receive gives a length error, writes nothing past it, and fails the send."},
		suite.Case{Name: "recv/local-privilege", Basis: basis, Run: localPrivilege,
			Rule: "Nothing is received into memory without the local write privilege."},
		suite.Case{Name: "recv/local-bounds", Basis: basis, Run: localBounds,
			Rule: "A segment that starts before its LMR, or ends after it, is an error."},
		suite.Case{Name: "recv/local-zone", Basis: basis, Run: localZone,
			Rule: "Nothing is received into memory of another protection zone."},
		suite.Case{Name: "recv/local-key-freed", Basis: basis, Run: localKeyFreed,
			Rule: "Nothing is received with the context of a freed LMR."},
	)
}

// failsBothEnds posts the send for a receive that cannot take it. The receiver must be the active side.
func failsBothEnds(m *transfer.Move, status dapl.Status) {
	m.T.Must(m.Try())
	ends(m, status)
	m.Reverse().Broken()
	transfer.Told(m.Near)
	// The receiver's disconnect may overtake its negative acknowledgement.
	m.Near.Request.Finished(m.Cookie, dapl.StatusRemoteResponder, dapl.StatusFlushed)
}

func tooShort(t *suite.T) {
	s := transfer.Send.Subject(t)
	for _, room := range []int{0, transfer.Small, s.Adapter.MTU()} {
		t.Step(fmt.Sprintf("room for %d", room))
		l := s.Link()
		m := l.Between(l.Near.Buffer(room+1), l.Far.Buffer(room+1), 0, transfer.Span{Length: room + 1})
		m.Landing[0].Length--
		m.Offer()
		t.Must(m.Try())
		m.Ends(dapl.StatusRemoteResponder)
		transfer.Told(m.Far)
		ends(m, dapl.StatusLocalLength)
		m.There.HoldsAt("the byte past the receive", room, []byte{fixture.Blank})
	}
}

// target is where the messages of these cases land. It leaves room for a shifted region.
var target = transfer.Span{Offset: 8, Length: transfer.Medium}

func aimed(l transfer.Link) *transfer.Move {
	m := l.Scattered(target.Offset, target)
	m.Landing[0].Length = uint32(target.Length)
	return m
}

func forbidden(m *transfer.Move, v transfer.Violation) {
	if err := m.Far.PostRecv(m.RecvCookie, 0, m.Landing...); err != nil {
		m.T.ErrorIs("the post", err, v.Code)
		return
	}
	failsBothEnds(m, v.Status)
}

func withKey(m *transfer.Move, part transfer.Span, zone *dapl.PZ, privileges dapl.Privileges) *transfer.Move {
	m.Landing[0].Key = m.Alias(m.There, part, zone, privileges).Registration().LMRContext
	return m
}

func localPrivilege(t *suite.T) {
	m := aimed(transfer.Send.Link(t).Reverse())
	forbidden(withKey(m, target, m.FarZone, dapl.PrivLocalRead|dapl.PrivRemoteRead), transfer.LocalPrivileges)
	m.Unmoved()
}

func localBounds(t *suite.T) {
	s := transfer.Send.Subject(t)
	for _, shift := range transfer.Shifts {
		m := aimed(s.Link().Reverse())
		forbidden(withKey(m, target.Shift(shift), m.FarZone, dapl.PrivAll), transfer.LocalBounds)
	}
}

func localZone(t *suite.T) {
	m := aimed(transfer.Send.Link(t).Reverse())
	forbidden(withKey(m, target, m.NearZone, dapl.PrivAll), transfer.LocalProtection)
	m.Unmoved()
}

func localKeyFreed(t *suite.T) {
	m := aimed(transfer.Send.Link(t).Reverse())
	t.Must(m.There.Close())
	forbidden(m, transfer.LocalPrivileges)
	m.Unmoved()
}
