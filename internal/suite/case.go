// Package suite is the catalogue of regression cases, and the T that each case receives.
package suite

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/daplharness/dtestx/harness"
)

// DefaultTimeout is how long a case may take, unless it says otherwise. Past it, it has hung.
const DefaultTimeout = 30 * time.Second

// Case is one rule, and the code that checks it. Each rank runs in a fresh process.
type Case struct {
	// Name is "area/behaviour", in lower case with hyphens.
	Name string
	// Rule says in a sentence what must hold.
	Rule string
	// Basis says where the rule comes from.
	Basis Basis
	// Ranks is the number of processes. Zero means one.
	Ranks int
	Needs Need
	// Only, if set, skips the case on other kinds of provider.
	Only Only
	// Env holds DAPL_* settings, which win over the caller's.
	Env map[string]string
	// Fault is a --fault specification. The case does not pass unless every fault in it fires.
	Fault string
	// OptionalFaults lifts that, for faults that were chosen at random.
	OptionalFaults bool
	// Profile is the software device's profile, and RanksPerNode how many ranks share a LID.
	// Either implies Software, and so does a wire fault.
	Profile      string
	RanksPerNode int
	// Timeout replaces DefaultTimeout.
	Timeout time.Duration
	// Thorough keeps the case out of the default run.
	Thorough bool
	// Unlisted keeps it out of the suite altogether: another command runs it, and gives it T.Input.
	Unlisted bool
	// Sweep runs the case again and again, in fresh processes, until it calls T.EndSweep.
	Sweep bool
	// LeavesOpen says that the case ends with its adapter open on purpose, so that what is left
	// is no leak. Misuse of verbs objects still counts.
	LeavesOpen bool
	// JudgesResidue says that the case itself fails for what the provider keeps after its last close.
	JudgesResidue bool
	// LikePair marks a test that `dtestx pair` runs too. Its crashes and hangs are signed as there,
	// without the step, and as there its residue is not judged.
	LikePair bool
	Run      func(t *T)
}

// Need is a set of things without which a case is skipped before it starts.
type Need uint

// The needs.
const (
	// UD is datagram endpoints, which cma never had, and which need InfiniBand LIDs.
	UD Need = 1 << iota
	// Software is the software fabric.
	Software
)

// Only limits a case to some kinds of provider.
type Only struct {
	Kinds []harness.Kind
	// Because is the skip's reason: what the other kinds never had.
	Because string
}

// Basis is the source of a rule.
type Basis string

// Robustness is the basis of rules that need no manual: no crash, no hang, no leak.
const Robustness Basis = "robustness"

// Manual names a DAT manual page, such as "dat_ep_free".
func Manual(page string) Basis { return Basis(page + "(3DAT)") }

// Header names a DAT header, such as "dat_ib_extensions.h".
func Header(file string) Basis { return Basis("<dat2/" + file + ">") }

// Area is the part of the name before the slash.
func (c Case) Area() string {
	area, _, _ := strings.Cut(c.Name, "/")
	return area
}

// Validate says what a case's declaration lacks.
func (c Case) Validate() error {
	wellNamed, _ := regexp.MatchString(`^[a-z]+/[a-z0-9]+(-[a-z0-9]+)*$`, c.Name)
	switch {
	case !wellNamed:
		return fmt.Errorf("case %q: the name is not area/behaviour in lower case with hyphens", c.Name)
	case c.Rule == "" || c.Basis == "" || c.Run == nil:
		return fmt.Errorf("case %s: it needs a Rule, a Basis and a Run", c.Name)
	case len(c.Only.Kinds) > 0 && c.Only.Because == "":
		return fmt.Errorf("case %s: Only needs a reason", c.Name)
	}
	return nil
}
