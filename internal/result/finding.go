package result

import (
	"fmt"
	"strings"
)

// Class says in what way a known finding is a bug.
type Class string

// The classes.
const (
	Specification Class = "specification" // it breaks a DAT manual page or header
	CrashOrLeak   Class = "crash-or-leak" // it crashes, hangs, corrupts or leaks on valid use
	Robustness    Class = "robustness"    // the specification allows it, but a careful provider would not
)

// Classes lists every class.
var Classes = []Class{Specification, CrashOrLeak, Robustness}

// Finding is a known finding as it bears on one case.
type Finding struct {
	ID           string `json:"id"`
	Title        string `json:"title"`
	Class        Class  `json:"class,omitempty"`
	Intermittent bool   `json:"intermittent,omitempty"`
	// Fired means that a failure in this run matched it.
	Fired bool `json:"fired"`
}

// String names the finding and says how it showed.
func (f Finding) String() string {
	text := f.ID
	if f.Class != "" {
		text += " [" + string(f.Class) + "]"
	}
	text += ": " + f.Title
	switch {
	case f.Intermittent && f.Fired:
		return text + " (intermittent; fired in this run)"
	case f.Intermittent:
		return text + " (intermittent; did not fire in this run)"
	case !f.Fired:
		return text + " (no longer seen)"
	}
	return text
}

// ClassTally counts findings by class. Those that have none are under "".
type ClassTally map[Class]int

// String is like "3 specification, 1 robustness, 2 with no class".
func (t ClassTally) String() string {
	var parts []string
	for _, class := range Classes {
		if t[class] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", t[class], class))
		}
	}
	if t[""] > 0 {
		parts = append(parts, fmt.Sprintf("%d with no class", t[""]))
	}
	return strings.Join(parts, ", ")
}
