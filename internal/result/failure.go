package result

import (
	"fmt"
	"strings"

	"github.com/daplharness/dtestx/internal/base/lazy"
)

// NoRank stands for the rank of something that is not one rank's.
const NoRank = -1

// Failure is one thing that did not hold.
type Failure struct {
	// Kind is Fail, Crash or Hang.
	Kind Verdict `json:"kind"`
	Rank int     `json:"rank"`
	// Step is what the case was doing, and What the thing that was checked or went wrong.
	Step     string `json:"step,omitempty"`
	What     string `json:"what"`
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
	// Signature is what known findings match: see Sign.
	Signature string `json:"signature"`
	// Amount is the size of a leak, which a known finding's ceiling bounds.
	Amount    float64 `json:"amount,omitempty"`
	Backtrace string  `json:"backtrace,omitempty"`
	// Block is the size of each leaked heap block. Blocks are the sizes of all kinds that the rank's provider made.
	Block  int64   `json:"block,omitempty"`
	Blocks []int64 `json:"-"`
	// Fatal means that the rank could not go on.
	Fatal bool `json:"fatal,omitempty"`
	// Finding is the id of the known finding that accounts for the failure, if any does.
	Finding string `json:"finding,omitempty"`
}

// volatile matches what differs between runs: addresses, durations and long numbers.
var volatile = lazy.Regexp(`\b(0x[0-9a-f]{9,}|\d{5,}|(\d+m)?\d+(\.\d+)?(ns|µs|ms|s))\b`)

// Sign makes a signature, such as "step: what: actual", from the parts that are not empty. What
// differs between runs becomes "#".
func Sign(parts ...string) string { return volatile().ReplaceAllString(joinLine(parts...), "#") }

// String describes the failure on one line.
func (f Failure) String() string {
	switch {
	case f.Expected != "":
		return joinLine(f.Step, f.What, fmt.Sprintf("expected %s, got %s", f.Expected, f.Actual))
	case f.What == "" && f.Actual == "":
		return joinLine(f.Signature)
	}
	return joinLine(f.Step, f.What, f.Actual)
}

func joinLine(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if words := strings.Fields(part); len(words) > 0 {
			kept = append(kept, strings.Join(words, " "))
		}
	}
	return strings.Join(kept, ": ")
}

// Conclude sets the verdict and the reason from the failures, and signs those that are unsigned.
// With no failure, a skipped case stays skipped and any other passes.
func (c *Case) Conclude() {
	if len(c.Failures) == 0 {
		if c.Verdict != Skip {
			c.Verdict = Pass
		}
		return
	}
	if c.Verdict == Skip {
		c.skipped = c.Reason
	}
	for i := range c.Failures {
		f := &c.Failures[i]
		if f.Kind != Crash && f.Kind != Hang {
			f.Kind = Fail
		}
		if f.Signature == "" {
			f.Signature = Sign(f.Step, f.What, f.Actual)
		}
		f.moveBlock()
	}
	worst := Worst(c.Failures)
	c.Verdict, c.Reason = worst.Kind, worst.String()
}

// Excuse moves out of the failures each one for which excuse names a finding. If none is left, the
// case has the verdict that it would have had without them.
func (c *Case) Excuse(excuse func(Failure) (finding string)) {
	var kept []Failure
	for _, failure := range c.Failures {
		if id := excuse(failure); id != "" {
			failure.Finding = id
			c.Excused = append(c.Excused, failure)
			continue
		}
		kept = append(kept, failure)
	}
	if len(kept) == len(c.Failures) {
		return
	}
	c.Failures, c.Verdict, c.Reason = kept, Pass, c.skipped
	if c.skipped != "" {
		c.Verdict = Skip
	}
	c.Conclude()
}

// Worst returns the first failure of the worst kind. There must be one.
func Worst(failures []Failure) Failure {
	worst := failures[0]
	for _, f := range failures[1:] {
		if f.Kind.Worse(worst.Kind) {
			worst = f
		}
	}
	return worst
}
