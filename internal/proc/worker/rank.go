package worker

import (
	"encoding/json"
	"os"
	"sync/atomic"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/host/setting"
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
	// Warnings are what Open has to say of settings that do no harm to the test.
	Warnings []*diagnose.Finding

	member *group.Member
	mapped atomic.Pointer[Mapped]
}

// Send sends a message to the other rank of a pair; see group.Member.Send.
func (r *Rank) Send(data []byte) { r.member.Send(data) }

// Listen passes on the other rank's messages; see group.Member.Listen.
func (r *Rank) Listen(handle func(data []byte)) { r.member.Listen(handle) }

// Describe identifies the libraries and settings in use. Call it once a provider has been opened.
func (r *Rank) Describe() result.ProviderInfo {
	var mapped Mapped
	if found := r.mapped.Load(); found != nil {
		mapped = *found
	}
	info := result.Describe(r.Provider, mapped.Provider, mapped.DATLibrary)
	info.Settings = setting.Of(os.Environ())
	if fabric, onFabric := softib.Inherited(); onFabric {
		if profile := fabric.Profile(); profile != softib.DefaultProfile {
			info.Hardware = profile
		}
		_ = fabric.Close()
	}
	return info
}

// Open opens the provider under test, and tells the launcher which build that is.
func (r *Rank) Open() (*dapl.IA, error) {
	objections := diagnose.OwnSettings(r.Provider)
	if r.Warnings = objections.Minor; objections.Err() != nil {
		return nil, objections.Err()
	}
	ia, err := dapl.Open(r.Provider.Name)
	if err != nil {
		return nil, diagnose.Open(r.Provider, err)
	}
	r.note(Note{Provider: new(r.Describe())})
	return ia, nil
}

// Step names what the rank does next. A crash or a hang is reported under it.
func (r *Rank) Step(name string) { r.note(Note{Step: &name}) }

// Report hands the judge a failure.
func (r *Rank) Report(failure result.Failure) { r.note(Note{Failure: &failure}) }

// Logf adds a line to the worker's output.
func (r *Rank) Logf(format string, args ...any) { r.Log.Infof(format, args...) }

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

// Hang says that a call in this process is stuck, and which if that is known. The launcher takes
// the native stacks, and then fails the group.
func (r *Rank) Hang(call string) { r.note(Note{Fate: Hung, StuckIn: call}) }

// Thaw lets a frozen rank go on, and makes it part of the collective calls again.
func (r *Rank) Thaw(rank int) { r.note(Note{Thaw: &rank}) }

// Regroup is a barrier for a group that has failed. It returns once every other rank has called it too, or has
// ended, frozen or hung. None can then mistake what this rank does next for the cause of the failure.
func (r *Rank) Regroup() {
	r.note(Note{Regroup: true})
	<-r.member.Notes()
}

// AwaitStop returns when the launcher asks the job to end early. A job that calls it may not freeze or regroup.
func (r *Rank) AwaitStop() { <-r.member.Notes() }

func (r *Rank) note(note Note) {
	encoded, err := json.Marshal(note)
	if err == nil {
		err = r.member.Note(encoded)
	}
	if err != nil {
		r.Log.WithError(err).Error("cannot reach the launcher")
	}
}
