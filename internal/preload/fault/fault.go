// Package fault describes injected faults and parses the --fault syntax.
//
// A spec is a comma-separated list of:
//
//	ACTION:MESSAGE[:WHEN][:OPTION=VALUE]...   a wire fault, for example drop:rtu:1
//	no-errno[:WHEN][:from=RANK]               a failed post leaves errno at 0
//	fail:FUNCTION:N[:no-errno]                a call fault, for example fail:ibv_create_qp:2
package fault

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Plan is a parsed spec.
type Plan struct {
	// Wire faults happen in the software fabric.
	Wire []Wire
	// Calls happen in the ledger, so on hardware too.
	Calls []Call
}

// Empty reports whether the plan injects nothing.
func (p Plan) Empty() bool { return len(p.Wire) == 0 && len(p.Calls) == 0 }

// String returns a spec that parses to the same plan.
func (p Plan) String() string {
	var items []string
	for _, wire := range p.Wire {
		items = append(items, wire.String())
	}
	for _, call := range p.Calls {
		items = append(items, call.String())
	}
	return strings.Join(items, ",")
}

// Alloc is the Call.Function that stands for any allocation by the provider.
const Alloc = "alloc"

// Call fails the Nth call, counted from 1, of a verbs or rdmacm function, or of Alloc. The
// ledger knows which names exist.
type Call struct {
	Function string
	Nth      int
	// KeepErrno reports the failure by the return value alone.
	KeepErrno bool
}

func (c Call) String() string {
	text := fmt.Sprintf("fail:%s:%d", c.Function, c.Nth)
	if c.KeepErrno {
		text += ":" + string(NoErrno)
	}
	return text
}

// Action is what a wire fault does to a matching message.
type Action string

// The actions.
const (
	Drop      Action = "drop"
	Duplicate Action = "duplicate"
	Delay     Action = "delay"
	// Reorder holds a message until the next one to the same process has passed it.
	Reorder Action = "reorder"
	// ErrorCompletion fails the send with Wire.Status, and sends nothing.
	ErrorCompletion Action = "error"
	// PortDown takes the sender's port down, just before the message leaves.
	PortDown Action = "port-down"
	// Partition separates the sender's node from the receiver's, just before the message leaves.
	Partition Action = "partition"
	// NoErrno makes a failed post report its error in the return value alone, as hardware drivers do.
	NoErrno Action = "no-errno"
)

// Message selects traffic.
type Message string

// The ucm connection messages, and the wider classes.
const (
	REQ  Message = "req"
	REP  Message = "rep"
	RTU  Message = "rtu"
	REJ  Message = "rej"
	DREQ Message = "dreq"
	DREP Message = "drep"
	// CM is any ucm connection message.
	CM Message = "cm"
	// Data is any other send, RDMA operation or atomic.
	Data Message = "data"
	// Any is CM or Data.
	Any Message = "any"
)

// When picks among the matching messages, which are counted from 1 across the whole fabric.
// The zero value picks all.
type When struct {
	// First and Last bound the picked matches. A Last of 0 means no end.
	First, Last int
	// Percent, if not 0, picks that share of the matches, decided by the fabric's seed.
	Percent float64
}

// Nth picks one match.
func Nth(n int) When { return When{First: n, Last: n} }

func (w When) String() string {
	switch {
	case w.Percent != 0:
		return strconv.FormatFloat(w.Percent, 'f', -1, 64) + "%"
	case w.First == 0 && w.Last == 0:
		return "all"
	case w.First == w.Last:
		return strconv.Itoa(w.First)
	case w.Last == 0:
		return fmt.Sprintf("%d-", w.First)
	}
	return fmt.Sprintf("%d-%d", max(w.First, 1), w.Last)
}

// Rank limits a fault to one rank. The zero value matches every rank.
type Rank struct {
	Set    bool
	Number int
}

// OnlyRank matches rank n alone.
func OnlyRank(n int) Rank { return Rank{Set: true, Number: n} }

// DefaultHold is how long Delay holds a message, and Reorder at most, unless the fault says.
const DefaultHold = 100 * time.Millisecond

// Wire is one fault in the software fabric.
type Wire struct {
	Action Action
	// Message is empty for NoErrno.
	Message  Message
	When     When
	From, To Rank
	// For is how long Delay and Reorder hold a message (0 means DefaultHold), or how long PortDown
	// and Partition last (0 means for good).
	For time.Duration
	// Status is ErrorCompletion's status. Empty means DefaultStatus.
	Status Status
}

func (w Wire) String() string {
	fields := []string{string(w.Action)}
	if w.Message != "" {
		fields = append(fields, string(w.Message))
	}
	if w.When != (When{}) {
		fields = append(fields, w.When.String())
	}
	if w.From.Set {
		fields = append(fields, fmt.Sprintf("from=%d", w.From.Number))
	}
	if w.To.Set {
		fields = append(fields, fmt.Sprintf("to=%d", w.To.Number))
	}
	if w.For != 0 {
		fields = append(fields, "for="+w.For.String())
	}
	if w.Status != "" {
		fields = append(fields, "status="+string(w.Status))
	}
	return strings.Join(fields, ":")
}

// Validate checks a fault that was built without Parse.
func (w Wire) Validate() error {
	_, err := parser{w.String()}.wire(field{text: w.String()}.split(":"))
	return err
}
