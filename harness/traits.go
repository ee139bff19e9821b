package harness

import (
	"fmt"
	"slices"
	"strings"
)

// Traits are the ways in which a build differs from a plain one, as far as its libraries show.
type Traits uint

// The traits.
const (
	// Counters is configure's --enable-counters.
	Counters Traits = 1 << iota
	// Debug is configure's --enable-debug.
	Debug
	// ASan and UBSan are the compiler's -fsanitize=address and -fsanitize=undefined.
	ASan
	UBSan
	// Coverage is the compiler's --coverage.
	Coverage
)

var traitNames = []string{"counters", "debug", "asan", "ubsan", "coverage"}

// String is like "counters asan".
func (t Traits) String() string {
	var names []string
	for i, name := range traitNames {
		if t&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

// MarshalText implements encoding.TextMarshaler.
func (t Traits) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads what String gives.
func (t *Traits) UnmarshalText(text []byte) error {
	*t = 0
	for name := range strings.FieldsSeq(string(text)) {
		i := slices.Index(traitNames, name)
		if i < 0 {
			return fmt.Errorf("%q is no trait of a build; there are %v", name, traitNames)
		}
		*t |= 1 << i
	}
	return nil
}
