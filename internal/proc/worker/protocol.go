// Package worker is the child's half of a launch: the process that loads libdat2 and the provider,
// and runs one rank of one job. A provider may crash, hang or exit, so no other process loads it.
package worker

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/result"
)

// Command is the first argument of a worker process.
const Command = "__worker"

// ControlFD is the descriptor on which a worker finds its control stream. It is not stdout,
// because the providers print there.
const ControlFD = 3

// Request is the first message to a worker. After it the stream carries the group's protocol,
// whose notes are of type Note.
type Request struct {
	Job      string           `json:"job"`
	Params   json.RawMessage  `json:"params"`
	Rank     int              `json:"rank"`
	Size     int              `json:"size"`
	Provider harness.Provider `json:"provider"`
	// DATLibrary is the libdat2 that must be the one in use, or empty for the system's.
	DATLibrary string       `json:"dat_library,omitempty"`
	LogLevel   logrus.Level `json:"log_level"`
	// Beat, if set, is how often the worker sends an empty note to show that it runs.
	Beat time.Duration `json:"beat,omitempty"`
	// Preloads are the libraries that the loader must have preloaded.
	Preloads []string `json:"preloads,omitempty"`
}

// Note is a message from a worker to its launcher. It is sent at once, so that a crash loses none.
// One field is set, but that StuckIn may go with the fate Hung.
type Note struct {
	// Step is what the rank does next.
	Step     *string              `json:"step,omitempty"`
	Failure  *result.Failure      `json:"failure,omitempty"`
	Provider *result.ProviderInfo `json:"provider,omitempty"`
	// Event is the job's own.
	Event   json.RawMessage `json:"event,omitempty"`
	Mapped  *Mapped         `json:"mapped,omitempty"`
	Fate    Fate            `json:"fate,omitempty"`
	StuckIn string          `json:"stuck_in,omitempty"`
	Thaw    *int            `json:"thaw,omitempty"`
	Regroup bool            `json:"regroup,omitempty"`
	End     *End            `json:"end,omitempty"`
}

// EventOf decodes the event in a note, if it has one of that type.
func EventOf[E any](note Note) (event E, ok bool) {
	ok = json.Unmarshal(note.Event, &event) == nil
	return event, ok
}

// Mapped names the files that a worker really loaded.
type Mapped struct {
	Provider   string `json:"provider"`
	DATLibrary string `json:"dat_library"`
}

// Fate is an end that a worker asks for itself.
type Fate string

// The fates.
const (
	Killed Fate = "killed"
	Frozen Fate = "frozen"
	Hung   Fate = "hung"
)

// End is what a job returned.
type End struct {
	Result json.RawMessage `json:"result,omitempty"`
	// Status is the exit status that the job's error stands for, and Error its text, if any.
	Status int    `json:"status"`
	Error  string `json:"error,omitempty"`
}

// Err rebuilds the job's error.
func (e End) Err() error {
	if e.Error == "" {
		return exit.Quiet(e.Status)
	}
	return &exit.Error{Status: e.Status, Cause: errors.New(e.Error)}
}
