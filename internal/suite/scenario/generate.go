package scenario

import (
	"fmt"
	"math/rand/v2"
)

// Scope bounds what Generate may use.
type Scope struct {
	// Clients and Sessions are the most of each.
	Clients, Sessions int
	UD                bool
	// DataFaults hit transfers, and CMFaults ucm's connection messages.
	DataFaults, CMFaults bool
}

// Generate returns the scenario of that seed and number. Its faults are those from which a
// provider must recover, and error completions, which break only the connection that they hit.
func Generate(seed, number uint64, scope Scope) Scenario {
	g := generator{rand.New(rand.NewPCG(seed, number))}
	s := Scenario{Clients: g.upTo(scope.Clients), Cycles: 1}
	sessions := g.upTo(scope.Sessions)
	for range sessions {
		s.Sessions = append(s.Sessions, g.session(s.Clients, min(sessions, MaxStart), scope.UD))
	}
	for range g.upTo(3) {
		switch {
		case scope.CMFaults && g.IntN(4) > 0:
			s.Faults = append(s.Faults, g.fault([]string{"req", "rep", "rtu", "rej", "dreq", "drep"}, sessions))
		case scope.DataFaults && g.IntN(3) == 0:
			s.Faults = append(s.Faults, fmt.Sprintf("error:data:%d", g.upTo(3*sessions)))
		case scope.DataFaults:
			s.Faults = append(s.Faults, g.fault([]string{"data"}, 3*sessions))
		}
	}
	return s
}

type generator struct{ *rand.Rand }

func (g generator) upTo(most int) int { return 1 + g.IntN(most) }
func (g generator) oneIn(n int) bool  { return g.IntN(n) == 0 }

func oneOf[V any](g generator, choices ...V) V { return choices[g.IntN(len(choices))] }

func (g generator) fault(messages []string, among int) string {
	action := oneOf(g, "drop", "drop", "duplicate", "delay", "reorder")
	spec := fmt.Sprintf("%s:%s:%d", action, oneOf(g, messages...), g.upTo(max(among/2, 1)))
	if action == "delay" || action == "reorder" {
		spec += ":for=" + oneOf(g, "5ms", "60ms", "150ms")
	}
	return spec
}

func (g generator) session(clients, starts int, ud bool) Session {
	s := Session{Client: g.upTo(clients), Start: g.IntN(starts), UD: ud && g.oneIn(3),
		Private: g.IntN(MaxPrivate + 1), Reject: g.oneIn(8)}
	if s.Reject {
		return s
	}
	if s.UD {
		s.EarlyFree = g.oneIn(2)
	} else {
		s.End, s.Hasty = oneOf(g, endings...), g.oneIn(4)
	}
	for range g.IntN(MaxTransfers + 1) {
		s.Transfers = append(s.Transfers, g.transfer(s.UD))
	}
	return s
}

func (g generator) transfer(ud bool) Transfer {
	t := Transfer{Op: oneOf(g, ops...), FromServer: g.oneIn(2), Segments: 1}
	switch {
	case ud:
		t.Op, t.Bytes = Send, g.upTo(MaxDatagram)
	case t.Op.atomic():
		t.Bytes = wordSize
	default: // Around the inline, MTU and page sizes, or anywhere.
		t.Bytes = oneOf(g, 2, 64, 200, 1024, 4096, 8192, 1+g.upTo(MaxBytes-2)) + g.IntN(3) - 1
		t.Segments = g.upTo(min(MaxSegments, t.Bytes))
	}
	return t
}
