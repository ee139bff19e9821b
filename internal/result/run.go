// Package result is the model of which every report is a view, and its JSON form.
package result

import (
	"os"
	"time"
)

// Schema is the version of the JSON format. Adding a key does not change it.
const Schema = 1

// Run is what one command found. R is Case for tests; other commands bring their own type.
type Run[R any] struct {
	Schema int `json:"schema"`
	// Command is the subcommand, such as "check".
	Command string `json:"command"`
	// Arguments is the command line, without the program's name.
	Arguments []string  `json:"arguments,omitempty"`
	Started   time.Time `json:"started,omitzero"`
	Seconds   float64   `json:"seconds,omitempty"`
	// Seed is text in JSON, since many readers round a 64-bit number.
	Seed uint64 `json:"seed,omitempty,string"`
	// Strict means that a known finding fails the run.
	Strict bool `json:"strict,omitempty"`
	// Partial means that the run stopped before it had done all that was asked, or ended with no verdict.
	Partial bool `json:"partial,omitempty"`
	// Stopped says why a partial run stopped, such as "interrupted by SIGINT".
	Stopped     string      `json:"stopped,omitempty"`
	Environment Environment `json:"environment"`
	Results     []R         `json:"results"`
}

// Start begins the record of a run of command on this machine, by this version of dtestx.
func Start[R any](command, version string) *Run[R] {
	return &Run[R]{
		Schema: Schema, Command: command, Arguments: os.Args[1:], Started: time.Now(),
		Environment: Collect(version), Results: []R{},
	}
}

// WithResults is the same run with other results, such as the cases among a command's own.
func WithResults[R, S any](r *Run[R], results []S) *Run[S] {
	return &Run[S]{r.Schema, r.Command, r.Arguments, r.Started, r.Seconds, r.Seed, r.Strict, r.Partial, r.Stopped,
		r.Environment, results}
}

// Finish records how long the run took. A non-nil stopped marks it partial and says why.
func (r *Run[R]) Finish(stopped error) {
	r.Seconds = time.Since(r.Started).Round(time.Millisecond).Seconds()
	r.Started = r.Started.UTC().Truncate(time.Second)
	r.Stop(stopped)
}

// Stop marks the run as one that gave no verdict, unless cause is nil or the run has a cause already.
func (r *Run[R]) Stop(cause error) {
	if cause != nil && !r.Partial {
		r.Partial, r.Stopped = true, cause.Error()
	}
}
