// Package scenario describes, generates, plays and shrinks random sequences of legal DAT operations.
//
// A scenario is a set of sessions between clients and one server. Time goes in ticks. At each
// tick every live session takes its next step, each on a thread of its own, so one session
// connects while another transfers and a third is torn down. Any session or transfer can be taken
// out and the rest stays legal, which is what shrinking needs.
package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/preload/fault"
)

// Limits of a scenario.
const (
	MaxClients   = 16
	MaxSessions  = 64
	MaxTransfers = 16
	MaxStart     = 64
	MaxBytes     = 64 << 10
	MaxSegments  = 4
	MaxCycles    = 1 << 30
	// MaxDatagram fits the smallest MTU, and MaxPrivate the smallest limit on private data.
	MaxDatagram = 200
	MaxPrivate  = 48
)

// Scenario is one sequence. Rank 0 is the server, and ranks 1 to Clients the clients.
type Scenario struct {
	Clients int `json:"clients"`
	// Cycles is how often the sessions are played on the same adapters.
	Cycles int `json:"cycles"`
	// Faults are wire faults, in the syntax of --fault.
	Faults   []string  `json:"faults,omitempty"`
	Sessions []Session `json:"sessions"`
}

// Session is the life of one pair of endpoints.
type Session struct {
	Client int `json:"client"`
	// Start is its first tick.
	Start int `json:"start,omitempty"`
	// UD makes it a resolution between datagram endpoints, and not a connection.
	UD bool `json:"ud,omitempty"`
	// Private is the length of the request's private data.
	Private int  `json:"private,omitempty"`
	Reject  bool `json:"reject,omitempty"`
	// EarlyFree frees a resolution's CM objects as soon as it is established.
	EarlyFree bool       `json:"early_free,omitempty"`
	Transfers []Transfer `json:"transfers,omitempty"`
	// Hasty ends a connection while its transfers are in flight.
	Hasty bool   `json:"hasty,omitempty"`
	End   Ending `json:"end,omitempty"`
}

// Ending is how a connection ends.
type Ending string

// The endings. With the first, the client disconnects.
const (
	ClientDisconnects Ending = ""
	ServerDisconnects Ending = "server disconnects"
	BothDisconnect    Ending = "both disconnect"
	ClientFrees       Ending = "client frees"
	ServerFrees       Ending = "server frees"
)

var endings = []Ending{ClientDisconnects, ServerDisconnects, BothDisconnect, ClientFrees, ServerFrees}

// Transfer is one data transfer operation.
type Transfer struct {
	Op         Op   `json:"op"`
	FromServer bool `json:"from_server,omitempty"`
	Bytes      int  `json:"bytes"`
	Segments   int  `json:"segments"`
}

// Op is a kind of transfer.
type Op string

// The kinds. A datagram session only sends.
const (
	Send      Op = "send"
	Write     Op = "write"
	Read      Op = "read"
	Immediate Op = "write-immediate"
	FetchAdd  Op = "fetch-add"
	CmpSwap   Op = "compare-swap"
)

var ops = []Op{Send, Write, Read, Immediate, FetchAdd, CmpSwap}

const wordSize = 8

func (o Op) atomic() bool { return o == FetchAdd || o == CmpSwap }

// consumesReceive reports whether the peer gets a completion.
func (o Op) consumesReceive() bool { return o == Send || o == Immediate }

// Invalid is why a scenario cannot be played.
type Invalid struct {
	// Path leads from the scenario to the part at fault, as in "sessions.2". Lists count from 1.
	Path string
	error
}

// Validate says why a scenario from a file cannot be played, or would fail on a sound provider, as an Invalid.
func (s Scenario) Validate() error {
	if err := cmp.Or(within("clients", s.Clients, 1, MaxClients), within("cycles", s.Cycles, 1, MaxCycles),
		within("sessions", len(s.Sessions), 1, MaxSessions)); err != nil {
		return err
	}
	var total harm
	for i, spec := range s.Faults {
		if err := total.add(spec, s.Clients); err != nil {
			return Invalid{fmt.Sprint("faults.", i+1), err}
		}
	}
	if _, err := fault.Parse(s.Fault()); err != nil {
		return Invalid{"faults", err}
	}
	for i, session := range s.Sessions {
		if err := session.validate(s.Clients); err != nil {
			below, _ := errors.AsType[Invalid](err)
			return Invalid{fmt.Sprint("sessions.", i+1, ".", below.Path), fmt.Errorf("session %d: %w", i+1, err)}
		}
	}
	return nil
}

func (s Session) validate(clients int) error {
	err := cmp.Or(within("client", s.Client, 1, clients), within("start", s.Start, 0, MaxStart),
		within("private", s.Private, 0, MaxPrivate), within("transfers", len(s.Transfers), 0, MaxTransfers))
	if !slices.Contains(endings, s.End) {
		return Invalid{"end", fmt.Errorf("unknown end %.60q; there are %q", s.End, endings[1:])}
	}
	switch ends := s.Hasty || s.End != ClientDisconnects; {
	case s.Reject && (ends || s.EarlyFree || len(s.Transfers) > 0):
		return errors.New("it is rejected, so nothing can follow")
	case s.UD && ends:
		return errors.New("hasty and end are for connections, not for UD")
	case !s.UD && s.EarlyFree:
		return errors.New("early_free is for UD only")
	}
	for i := 0; err == nil && i < len(s.Transfers); i++ {
		if err = s.Transfers[i].validate(s.UD); err != nil {
			return Invalid{fmt.Sprint("transfers.", i+1), err}
		}
	}
	return err
}

func (t Transfer) validate(ud bool) (err error) {
	switch {
	case !slices.Contains(ops, t.Op) || ud && t.Op != Send:
		return fmt.Errorf("the op %.60q is not possible here; there are %q, and for UD only the first", t.Op, ops)
	case t.Op.atomic():
		err = cmp.Or(within("an atomic's bytes", t.Bytes, wordSize, wordSize), within("segments", t.Segments, 1, 1))
	case ud:
		err = within("a datagram's bytes", t.Bytes, 1, MaxDatagram)
	}
	return cmp.Or(err, within("bytes", t.Bytes, 1, MaxBytes), within("segments", t.Segments, 1, min(MaxSegments, t.Bytes)))
}

func within(key string, value, least, most int) error {
	if value < least || value > most {
		return Invalid{key, fmt.Errorf("%s is %d; it must be from %d to %d", key, value, least, most)}
	}
	return nil
}

// Fault is all the faults as one specification.
func (s Scenario) Fault() string { return strings.Join(s.Faults, ",") }

// HasUD reports whether any session is a datagram one.
func (s Scenario) HasUD() bool {
	return slices.ContainsFunc(s.Sessions, func(session Session) bool { return session.UD })
}

// String has one line for the faults, and one for each session.
func (s Scenario) String() string {
	var lines []string
	if len(s.Faults) > 0 {
		lines = append(lines, "faults "+s.Fault())
	}
	for _, session := range s.Sessions {
		lines = append(lines, session.String())
	}
	if s.Cycles > 1 {
		lines = append(lines, fmt.Sprintf("all of it %d times", s.Cycles))
	}
	return strings.Join(lines, "\n")
}

func (s Session) String() string {
	steps := []string{fmt.Sprintf("tick %d: client %d %s", s.Start, s.Client, pick(s.UD, "resolves", "connects"))}
	if s.Reject {
		return steps[0] + ", and is rejected"
	}
	if s.UD && s.EarlyFree {
		steps = append(steps, "cm_free at once")
	}
	for _, t := range s.Transfers {
		steps = append(steps, fmt.Sprintf("%s %s %d B", pick(t.FromServer, "server", "client"), t.Op, t.Bytes))
	}
	if !s.UD {
		steps = append(steps, cmp.Or(string(s.End), "client disconnects")+pick(s.Hasty, " without waiting", ""))
	}
	return strings.Join(steps, ", ")
}

func pick[V any](condition bool, yes, no V) V {
	if condition {
		return yes
	}
	return no
}
