package suite

import (
	"regexp"
	"strings"
	"sync"
)

// Event is what a running case tells its runner, as it happens. One field is set.
type Event struct {
	Step     *string  `json:"step,omitempty"`
	Failure  *Failure `json:"failure,omitempty"`
	Skip     string   `json:"skip,omitempty"`
	Figure   *Figure  `json:"figure,omitempty"`
	SweepEnd bool     `json:"sweep_end,omitempty"`
	// Hung names a call that did not return.
	Hung string `json:"hung,omitempty"`
}

// Failure is one broken expectation.
type Failure struct {
	Step     string `json:"step"`
	What     string `json:"what"`
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
	// Signature is the same in every run that fails in the same way.
	Signature string `json:"signature"`
	// Amount is the size of a leak.
	Amount float64 `json:"amount,omitempty"`
	// Fatal is true if the case stopped here.
	Fatal bool `json:"fatal,omitempty"`
}

// Figure is a resource measurement, of which less is better.
type Figure struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
}

// volatile matches what differs between runs: addresses, durations and long numbers.
var volatile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(0x[0-9a-f]{9,}|\d{5,}|(\d+m)?\d+(\.\d+)?(ns|µs|ms|s))\b`)
})

// Signature joins the parts that are not empty, and masks in them what differs between runs.
func Signature(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, strings.Join(strings.Fields(part), " "))
		}
	}
	return volatile().ReplaceAllString(strings.Join(kept, ": "), "#")
}
