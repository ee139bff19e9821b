package result

import (
	"encoding/json"
	"maps"
	"math"
	"strings"
)

// Case is the outcome of one case on one provider.
type Case struct {
	// Provider is the Name of one of the environment's Providers.
	Provider string `json:"provider"`
	// Case is "area/behaviour".
	Case    string  `json:"case"`
	Verdict Verdict `json:"verdict"`
	// Reason is one line that explains any verdict but Pass.
	Reason  string  `json:"reason"`
	Seconds float64 `json:"seconds"`
	// Crossed is true if the case's ends ran in separate processes, each with its own side's provider. Only
	// check sets it. With two sides, NotCrossed says why not, and AtFault which side a failure points to.
	Crossed    *bool  `json:"crossed,omitempty"`
	NotCrossed string `json:"not_crossed,omitempty"`
	AtFault    string `json:"at_fault,omitempty"`
	// TwoEnds is true if the case asked for a connection or an address handle.
	TwoEnds bool `json:"two_ends,omitempty"`
	// Rule is what must hold, and Basis who says so.
	Rule     string    `json:"rule,omitempty"`
	Basis    string    `json:"basis,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
	// Excused are the traces of bugs that show in almost any case. They have no bearing on the verdict.
	Excused []Failure `json:"excused,omitempty"`
	// Unchecked says what a failure kept from being checked.
	Unchecked []string  `json:"unchecked,omitempty"`
	Ranks     []RankLog `json:"ranks,omitempty"`
	// Overridden are those of the caller's DAPL_* variables that the case ran without, or with other values.
	Overridden map[string]string `json:"overridden,omitempty"`
	// Rerun is a shell command that runs just this case again.
	Rerun   string       `json:"rerun,omitempty"`
	Figures Figures      `json:"figures,omitempty"`
	Faults  []FaultCount `json:"faults,omitempty"`
	Trace   []Message    `json:"trace,omitempty"`
	// Findings are the known findings that list this case and provider.
	Findings []Finding `json:"findings,omitempty"`
	// Reruns is how often the case ran again, because a known race fired.
	Reruns int `json:"reruns,omitempty"`
	// Rounds counts the verdicts of a case that was repeated. Fold sets it.
	Rounds Tally `json:"rounds,omitempty"`

	// Borrowed means that the failures are of another run, so the findings that list the case need not show.
	Borrowed bool `json:"-"`

	// skipped is the reason of a skip that failures overrode. It holds again if they are all excused.
	skipped string
}

// Area is the part of the case's name before the first slash.
func (c Case) Area() string {
	area, _, _ := strings.Cut(c.Case, "/")
	return area
}

// HasCrossed reports whether the case ran between two sides.
func (c Case) HasCrossed() bool { return c.Crossed != nil && *c.Crossed }

// Flaky reports whether the rounds of a repeated case disagreed, other than by a known race.
func (c Case) Flaky() bool {
	knownRace := len(c.Rounds) == 2 && c.Rounds[Pass] > 0 && c.Rounds[Known] > 0
	return len(c.Rounds) > 1 && !knownRace
}

// RankLog is what one process of a case was told and what it said.
type RankLog struct {
	Rank int `json:"rank"`
	// Role is a name for the rank, such as "server", if it has one.
	Role    string `json:"role,omitempty"`
	Host    string `json:"host,omitempty"`
	Command string `json:"command,omitempty"`
	// Settings are the DAPL_* variables in force.
	Settings map[string]string `json:"settings,omitempty"`
	Output   string            `json:"output,omitempty"`
	Ledger   []Resource        `json:"ledger,omitempty"`
}

// Resource is the ledger's count of one kind of object.
type Resource struct {
	Kind  string `json:"kind"`
	Made  int    `json:"made"`
	Freed int    `json:"freed"`
	Peak  int    `json:"peak"`
	Left  int    `json:"left"`
}

// FaultCount says how often an injected fault fired.
type FaultCount struct {
	Spec  string `json:"spec"`
	Fired int    `json:"fired"`
}

// Message is one connection manager message on the wire.
type Message struct {
	// Seconds is the time since the first message.
	Seconds float64 `json:"seconds"`
	// From and To are ranks, or NoRank for an address that is nobody's.
	From int `json:"from"`
	To   int `json:"to"`
	// Name is such as "REQ".
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
	// Fault is what was done to the message. One that begins with "drop" is drawn as lost.
	Fault string `json:"fault,omitempty"`
}

// Figures are amounts of resources, by name. They are the same from run to run and less is
// better: a diff counts any growth as a regression.
type Figures map[string]float64

// MarshalJSON leaves out what JSON cannot hold, so that one NaN does not cost the whole report.
func (f Figures) MarshalJSON() ([]byte, error) {
	finite := maps.Clone(map[string]float64(f))
	maps.DeleteFunc(finite, func(_ string, v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
	return json.Marshal(finite)
}
