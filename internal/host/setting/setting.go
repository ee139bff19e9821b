// Package setting knows the environment variables that libdat2 and the providers read: their ranges,
// whom they affect, and which of a caller's may reach a case.
package setting

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/lazy"
)

// Variable is one row of the Table.
type Variable struct {
	Name    string
	Role    Role
	Readers []harness.Kind
	Range   Range
	Default int64
	Meaning string
}

// Role is what a variable does to a test.
type Role string

// The roles.
const (
	Local    Role = "local"    // no peer can tell
	Path     Role = "path"     // it says how to cross the site's network
	Patience Role = "patience" // with less the provider gives up sooner, and more does no harm
	Room     Role = "room"     // with less it holds less, and more does no harm
	Tuning   Role = "tuning"   // any change may show
)

// Range has the least and the most that a number may be. The zero Range is that of text.
type Range struct{ Least, Most int64 }

// Holds reports whether number is in the range.
func (r Range) Holds(number int64) bool { return r.Least <= number && number <= r.Most }

func (r Range) String() string {
	switch {
	case r == text:
		return "any text"
	case r == mask:
		return "a mask"
	case r.Most == math.MaxInt32:
		return fmt.Sprintf("%d or more", r.Least)
	}
	return fmt.Sprintf("%d to %d", r.Least, r.Most)
}

// Find returns the variable of that name.
func Find(name string) (Variable, bool) {
	if at := slices.IndexFunc(Table, func(v Variable) bool { return v.Name == name }); at >= 0 {
		return Table[at], true
	}
	return Variable{}, false
}

// Numeric reports whether the variable holds a number.
func (v Variable) Numeric() bool { return v.Range != text }

// Affects reports whether that kind of provider acts on the variable.
func (v Variable) Affects(kind harness.Kind) bool { return slices.Contains(v.Readers, kind) }

// Values are the variables of one process, by name.
type Values map[string]string

// Of picks the DAPL_* and DAT_DBG_* variables from an environment. Of two with one name, the last wins.
func Of(environ []string) Values {
	values := Values{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "DAPL_") || strings.HasPrefix(name, "DAT_DBG_") {
			values[name] = value
		}
	}
	return values
}

// Has reports whether the variable is set.
func (s Values) Has(name string) bool {
	_, set := s[name]
	return set
}

// Number is what a provider takes the variable to be, whether it is set or not.
func (s Values) Number(name string) int64 {
	if s.Has(name) {
		return int64(int32(Strtol(s[name])))
	}
	variable, _ := Find(name)
	if factor := largeJobFactors[name]; factor != 0 && s.LargeJob() {
		return variable.Default * factor
	}
	return variable.Default
}

// largeJobFactors raise ucm's default sizes in a large job.
var largeJobFactors = map[string]int64{QPSize: 10, CQSize: 10, Burst: 2}

// LargeJob reports whether ucm takes the job for a large one.
func (s Values) LargeJob() bool {
	if s.Has(processes) {
		return s.Number(processes) > s.Number(threshold)
	}
	return s.Number(nodes)*s.Number(perNode) > s.Number(threshold)
}

var leadingNumber = lazy.Regexp(`^[-+]?(0[xX][0-9a-fA-F]+|0[0-7]*|[1-9][0-9]*)`)

// Strtol is the C function with base 0, by which the providers read numbers.
func Strtol(text string) int64 {
	number, _ := strconv.ParseInt(leadingNumber().FindString(strings.TrimSpace(text)), 0, 64)
	return number
}

// Parse returns the number in text. It is not ok if the providers would read only a part of it.
func Parse(text string) (number int64, ok bool) {
	number, digits := Strtol(text), strings.TrimSpace(text)
	return number, digits != "" && leadingNumber().FindString(digits) == digits && mask.Holds(number)
}
