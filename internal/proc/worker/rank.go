package worker

import (
	"encoding/json"
	"os"
	"sync/atomic"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/proc/group"
	"github.com/daplharness/dtestx/internal/result"
)

// Rank is what a job receives: its place in the group, and its line to the launcher.
type Rank struct {
	harness.Group
	Provider harness.Provider
	// Log writes to the worker's output. Its lines carry the process id and the rank.
	Log *logrus.Entry
	// LeavesOpen, if the job sets it, keeps an adapter that it never closes from being a finding.
	LeavesOpen bool

	member *group.Member
	mapped atomic.Pointer[Mapped]
}

// Describe identifies the libraries and settings in use. Call it once a provider has been opened.
func (r *Rank) Describe() result.ProviderInfo {
	var mapped Mapped
	if found := r.mapped.Load(); found != nil {
		mapped = *found
	}
	info := result.Describe(r.Provider, mapped.Provider, mapped.DATLibrary)
	info.Settings = result.Settings(os.Environ())
	if fabric, onFabric := softib.Inherited(); onFabric {
		if profile := fabric.Profile(); profile != softib.DefaultProfile {
			info.Hardware = profile
		}
		_ = fabric.Close()
	}
	return info
}

// Print hands the launcher a result line to show at once.
func (r *Rank) Print(line string) { r.note(Note{Line: &line}) }

// Emit hands the launcher an event at once, so that it is known even if this process crashes.
func Emit[E any](r *Rank, event E) {
	encoded, err := json.Marshal(event)
	if err != nil {
		panic(err) // A type that JSON cannot hold is a mistake in the program.
	}
	r.note(Note{Event: encoded})
}

// Die has this process killed, and does not return. Its death is no failure. The other ranks'
// next collective call returns once it is dead.
func (r *Rank) Die() {
	r.note(Note{Fate: Killed})
	select {}
}

// Freeze has every thread of this process stopped, and returns if another rank calls Thaw. The
// other ranks' next collective call returns once it has stopped, and later ones go on without it.
func (r *Rank) Freeze() {
	r.note(Note{Fate: Frozen})
	<-r.member.Notes()
}

// Hang says that a call in this process is stuck. The launcher takes the native stacks, and then
// fails the group.
func (r *Rank) Hang() { r.note(Note{Fate: Hung}) }

// Thaw lets a frozen rank go on, and makes it part of the collective calls again.
func (r *Rank) Thaw(rank int) { r.note(Note{Thaw: &rank}) }

func (r *Rank) note(note Note) {
	encoded, err := json.Marshal(note)
	if err == nil {
		err = r.member.Note(encoded)
	}
	if err != nil {
		r.Log.WithError(err).Error("cannot reach the launcher")
	}
}
