package transfer

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

var accessRules = []rule{
	{name: "least-privileges", run: leastPrivileges,
		text: "A transfer needs only the privilege that it uses at each end, " +
			"and may reach the first and last byte of a region."},
	{name: "local-privilege", run: localPrivilege,
		text: "Local memory cannot be used without the local privilege that the transfer needs."},
	{name: "local-bounds", run: localBounds,
		text: "A segment that starts before its LMR, or ends after it, is an error."},
	{name: "local-zone", run: localZone,
		text: "Local memory of another protection zone cannot be used."},
	{name: "local-key-freed", run: func(s Subject) { localKeyFreed(s, Medium) },
		text: "The context of a freed LMR cannot be used."},
	{name: "small-key-freed", only: inlinable, run: func(s Subject) { localKeyFreed(s, Small) },
		text: "The context of a freed LMR cannot be used, however small the transfer."},
	{name: "remote-privilege", only: oneSided, run: remotePrivilege,
		text: "The peer's memory cannot be used without the remote privilege that the transfer needs, " +
			"whatever others it has."},
	{name: "remote-bounds", only: oneSided, run: remoteBounds,
		text: "A remote range that starts before its region, or ends after it, is an error."},
	{name: "remote-zone", only: oneSided, run: remoteZone,
		text: "Memory outside the protection zone of the peer's endpoint cannot be used."},
	{name: "remote-key-freed", only: oneSided, run: remoteKeyFreed,
		text: "A remote context stops working when its LMR is freed, even if the memory is registered again."},
}

// Violation is how a forbidden access is reported. The manual has a code for the post to return, but
// a provider that leaves the check to the device can only report a status.
type Violation struct {
	Code   dapl.ErrorType
	Status dapl.Status
}

// The violations.
var (
	LocalPrivileges  = Violation{dapl.ErrPrivilegesViolation, dapl.StatusLocalProtection}
	LocalProtection  = Violation{dapl.ErrProtectionViolation, dapl.StatusLocalProtection}
	LocalBounds      = Violation{dapl.ErrInvalidParameter, dapl.StatusLocalProtection}
	remotePrivileges = Violation{dapl.ErrPrivilegesViolation, dapl.StatusRemoteAccess}
	remoteProtection = Violation{dapl.ErrProtectionViolation, dapl.StatusRemoteAccess}
)

// Admitted posts a forbidden move, and reports whether its failure is left to the completion.
func (m *Move) Admitted(v Violation) bool {
	err := m.Offer().Try()
	if err != nil {
		m.T.ErrorIs("the post", err, v.Code)
	}
	return err == nil
}

// Fails posts a forbidden move, which must be reported and change no memory.
func (m *Move) Fails(v Violation) {
	if m.rejected(v) {
		m.Unmoved()
	}
}

// rejected posts a forbidden move. If the provider carries it out, that fails the case, and must at
// least be done right.
func (m *Move) rejected(v Violation) bool {
	if !m.Admitted(v) {
		return true
	}
	event := m.Near.Request.Completion()
	fixture.Same(m.T, "completion cookie", m.Cookie, event.DTO.Cookie)
	suite.Equal(m.T, "completion status", v.Status, fixture.Meant(m.T, event.DTO.Status, v.Status))
	if event.DTO.Status == dapl.StatusSuccess {
		m.check("the request's", event, m.Kind.Operation, m.Kind.Extension)
		m.Arrived()
		m.Settled()
		return false
	}
	if m.Kind.is(oneSided|consumes) && !m.T.Provider.Software {
		// Another device may have taken the peer's receive before it checked the key, and end it with the error too.
		m.T.Leaves(dapl.EventCompletion, dapl.EventIBCompletion)
	}
	m.checkFailure(event)
	m.Broken()
	return true
}

// Refused posts a move that the call must refuse with that code, between two that it must carry out. If it
// takes the move, that fails the case, and must at least be done right.
func (m *Move) Refused(code dapl.ErrorType) {
	m.Move(Small).Run()
	err := m.Offer().Try()
	if m.T.ErrorIs("the post", err, code); err == nil {
		m.Finish()
	} else {
		m.Unmoved()
		again := m.Again()
		again.RecvCookie = m.RecvCookie
		again.Deliver()
	}
	m.Settled()
}

// Spoil frees the region that the move needs: the peer's if it names one, and otherwise its own.
func (m *Move) Spoil() Violation {
	if m.Kind.is(oneSided) {
		m.T.Must(m.There.Close())
		return remotePrivileges
	}
	m.T.Must(m.Here.Close())
	return LocalPrivileges
}

// Alias registers a part of a buffer's memory once more.
func (s Subject) Alias(b *fixture.Buffer, part Span, zone *dapl.PZ, privileges dapl.Privileges) *dapl.LMR {
	lmr := fixture.Get(s.Adapter.IA.Register(zone, b.Memory, b.Offset+part.Offset, part.Length, privileges))(s.T)
	s.Adapter.Own(lmr)
	return lmr
}

// Shifts move a region off a span by one byte, so that it lacks the span's first byte or its last.
var Shifts = []int{1, -1}

// Shift returns the span, moved by that many bytes.
func (s Span) Shift(by int) Span { return Span{s.Offset + by, s.Length} }

func (m *Move) localKey(part Span, zone *dapl.PZ, privileges dapl.Privileges) *Move {
	m.Local[0].Key = m.Alias(m.Here, part, zone, privileges).Registration().LMRContext
	return m
}

func (m *Move) remoteKey(part Span, zone *dapl.PZ, privileges dapl.Privileges) *Move {
	m.Remote.Key = m.Alias(m.There, part, zone, privileges).Registration().RMRContext
	return m
}

func leastPrivileges(s Subject) {
	m := s.Link().Move(Medium)
	m.localKey(m.spans[0], m.NearZone, s.Kind.Local)
	privileges := s.Kind.Remote
	if privileges != dapl.PrivRemoteRead {
		privileges |= dapl.PrivLocalWrite // InfiniBand lets no peer change what its owner cannot.
	}
	exact := s.Alias(m.There, m.far, m.FarZone, privileges)
	m.Remote = exact.Remote(0, m.far.Length)
	if !s.Kind.is(oneSided) {
		m.Landing = []dapl.Segment{exact.Segment(0, m.far.Length)}
	}
	m.Run()
}

func localPrivilege(s Subject) {
	m := s.Link().Move(Medium)
	m.localKey(m.spans[0], m.NearZone, s.Kind.Local).Run()
	m = m.Again()
	m.localKey(m.spans[0], m.NearZone, (dapl.PrivLocalRead|dapl.PrivLocalWrite)&^s.Kind.Local).Fails(LocalPrivileges)
}

func localBounds(s Subject) {
	for _, shift := range Shifts {
		m := s.Link().Move(Medium)
		// Some of a longer transfer may be done before the device meets the bad byte.
		m.localKey(m.spans[0].Shift(shift), m.NearZone, dapl.PrivAll).rejected(LocalBounds)
	}
}

func localZone(s Subject) {
	m := s.Link().Move(Medium)
	m.localKey(m.spans[0], m.FarZone, dapl.PrivAll).Fails(LocalProtection)
}

func localKeyFreed(s Subject, size int) {
	m := s.Link().Move(size)
	m.Run() // A device or provider that caches keys now has this one.
	m = m.Again()
	s.T.Must(m.Here.Close())
	m.Fails(LocalPrivileges)
}

func remotePrivilege(s Subject) {
	m := s.Link().Move(Small)
	m.remoteKey(m.far, m.FarZone, s.Adapter.AllPrivileges()&^s.Kind.Remote).Fails(remotePrivileges)
}

func remoteBounds(s Subject) {
	for _, shift := range Shifts {
		m := s.Link().Move(Small)
		m.remoteKey(m.far.Shift(shift), m.FarZone, s.Adapter.AllPrivileges()).Fails(remoteProtection)
	}
}

func remoteZone(s Subject) {
	m := s.Link().Move(Small)
	m.remoteKey(m.far, m.NearZone, s.Adapter.AllPrivileges()).Fails(remoteProtection)
}

func remoteKeyFreed(s Subject) {
	m := s.Link().Move(Small)
	m.Run()
	m = m.Again()
	s.Alias(m.There, m.far, m.FarZone, s.Adapter.AllPrivileges())
	m.Fails(m.Spoil())
}
