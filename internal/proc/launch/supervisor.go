package launch

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/internal/proc/group"
	"github.com/daplharness/dtestx/internal/proc/worker"
)

// grace is how long a rank has to end once its group has failed, and to exit once it has ended.
const grace = 10 * time.Second

// leastOwed is the least starvation for which a deadline moves.
const leastOwed = 100 * time.Millisecond

// beatsInSilence divides Spec.Silence. Missed beats are counted, and not time, so that a launcher that
// was itself stopped blames nobody.
const beatsInSilence = 5

// sentSignals are those that no bug raises.
var sentSignals = []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT}

// supervisor is the launcher's half of one run of a job.
type supervisor struct {
	spec      Spec
	hub       *group.Hub
	processes []Process
	// grace is as the constant, unless there are no deadlines.
	grace time.Duration
	// changed wakes await when a rank has settled.
	changed chan struct{}
	// suspended reports whether the launcher has been, since before the first rank started.
	suspended func() bool

	mu    sync.Mutex
	ranks []rankState
}

type rankState struct {
	Report
	result json.RawMessage
	// served is true once the rank has left, or its stream has ended.
	served bool
	// heard is true once a note has come, and missed counts the beats since the last one.
	heard  bool
	missed int
	// regrouping is true while it waits in Rank.Regroup.
	regrouping bool
}

func (r rankState) settled() bool {
	return r.served || r.Fate == worker.Frozen || r.Fate == worker.Hung
}

func (r *rankState) record(note worker.Note) {
	r.heard, r.missed = true, 0
	switch {
	case note.Step != nil:
		r.Step = *note.Step
	case note.Failure != nil:
		r.Failures = append(r.Failures, *note.Failure)
	case note.Provider != nil:
		r.Provider = note.Provider
	case note.StuckIn != "":
		r.StuckIn = note.StuckIn
	case note.Mapped != nil:
		r.Mapped = *note.Mapped
	case note.Regroup:
		r.regrouping = true
	case note.End != nil:
		r.Finished, r.Err, r.result = true, note.End.Err(), note.End.Result
	}
}

func newSupervisor(spec Spec) *supervisor {
	s := &supervisor{spec: spec, hub: group.NewHub(spec.Ranks), changed: make(chan struct{}, 1)}
	s.suspended = awake.Watch()
	if s.grace = time.Duration(float64(grace) * spec.Wrap.Slowdown()); spec.Wrap.Debugs() {
		s.grace, s.spec.Timeout, s.spec.Silence = math.MaxInt64, 0, 0
	}
	s.ranks, s.processes, s.hub.OnNote = make([]rankState, spec.Ranks), make([]Process, spec.Ranks), s.onNote
	return s
}

func (s *supervisor) update(rank int, change func(*rankState)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.ranks[rank])
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *supervisor) state(rank int) rankState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ranks[rank]
}

func (s *supervisor) onNote(rank int, data []byte) {
	var note worker.Note
	if err := json.Unmarshal(data, &note); err != nil {
		s.hub.Fail(&harness.RankError{Rank: rank, Reason: "garbled note: " + err.Error()})
		return
	}
	s.update(rank, func(r *rankState) {
		r.record(note)
		if s.spec.OnNote != nil {
			s.spec.OnNote(rank, note)
		}
	})
	switch {
	case note.Thaw != nil:
		s.thaw(rank, *note.Thaw)
	case note.Fate != "":
		s.seal(rank, note.Fate)
	}
}

// seal gives a rank the fate that it asked for.
func (s *supervisor) seal(rank int, fate worker.Fate) {
	switch fate {
	case worker.Killed:
		s.processes[rank].Kill()
	case worker.Frozen:
		s.processes[rank].Freeze()
	default:
		s.markHung(rank)
		s.hub.Fail(&harness.RankError{Rank: rank, Reason: "hung"})
		return
	}
	s.update(rank, func(r *rankState) { r.Fate = fate })
	s.hub.SetRetired(rank, true)
}

func (s *supervisor) markHung(rank int) {
	stacks := s.processes[rank].Stacks()
	s.update(rank, func(r *rankState) { r.Fate, r.Stacks = worker.Hung, stacks })
}

func (s *supervisor) thaw(by, rank int) {
	if rank < 0 || rank >= len(s.ranks) || s.state(rank).Fate != worker.Frozen {
		s.hub.Fail(&harness.RankError{Rank: by, Reason: fmt.Sprintf("cannot thaw rank %d, which is not frozen", rank)})
		return
	}
	s.update(rank, func(r *rankState) { r.Fate = "" })
	s.hub.SetRetired(rank, false)
	s.processes[rank].Thaw()
	s.hub.Tell(rank, nil)
}

// run serves the started processes to their end.
func (s *supervisor) run(ctx context.Context) {
	var serving, ending sync.WaitGroup
	for rank, process := range s.processes {
		serving.Go(func() {
			s.hub.Serve(rank, process.Control())
			s.update(rank, func(r *rankState) { r.served = true })
		})
	}
	s.await(ctx)
	// Every rank is judged before any is killed, or the kill would be taken for the first failure.
	for rank := range s.processes {
		s.update(rank, func(r *rankState) { r.Cut = !r.served })
	}
	for rank := range s.processes {
		ending.Go(func() { s.end(ctx, rank) })
	}
	ending.Wait()
	serving.Wait()
}

// await returns when every rank has settled, or there is no point in waiting longer.
func (s *supervisor) await(ctx context.Context) {
	var deadline, lastCall <-chan struct{}
	// One timer serves both. When it fires, it starts again for the time that the workers have since been starved.
	timer, credited := awake.NewTimer(math.MaxInt64), time.Duration(0)
	defer func() { timer.Stop() }()
	after := func(limit time.Duration) <-chan struct{} {
		timer.Stop()
		timer = awake.NewTimer(limit)
		return timer.C
	}
	extend := func(expired *<-chan struct{}) bool {
		owed := s.starved() - credited
		if owed < leastOwed {
			return false
		}
		credited, *expired = credited+owed, after(owed)
		return true
	}
	if s.spec.Timeout > 0 {
		deadline = after(s.spec.Timeout)
	}
	beats := time.Tick(s.spec.Silence / beatsInSilence)
	for failed := s.hub.Failed(); !s.allSettled(); {
		select {
		case <-s.changed:
			if s.regroup() {
				failed, deadline, lastCall = nil, nil, after(max(s.grace, s.spec.Timeout))
			}
		case <-s.spec.Stop:
			s.spec.Stop = nil
			for rank := range s.processes {
				s.hub.Tell(rank, nil)
			}
		case <-beats:
			s.missBeat()
		case <-failed:
			failed, deadline, lastCall = nil, nil, after(s.grace)
		case <-deadline:
			if !extend(&deadline) {
				deadline = nil
				s.timeOut()
			}
		case <-lastCall:
			if extend(&lastCall) {
				continue
			}
			for rank := range s.processes {
				if state := s.state(rank); state.Regrouped && !state.settled() {
					s.markHung(rank)
				}
			}
			return
		case <-ctx.Done():
			return
		}
	}
}

// starved is the longest that a thread of any worker has waited for a processor. The hosts are asked all at once.
func (s *supervisor) starved() time.Duration {
	waits := make([]time.Duration, len(s.processes))
	var asking sync.WaitGroup
	for rank, process := range s.processes {
		asking.Go(func() { waits[rank] = process.Starved() })
	}
	asking.Wait()
	return slices.Max(waits)
}

// missBeat counts a beat against each rank, until its next note, and gives up on those that are silent.
func (s *supervisor) missBeat() {
	for rank := range s.processes {
		silent := false
		s.update(rank, func(r *rankState) {
			if r.heard && !r.settled() {
				r.missed++
				if silent = r.missed > beatsInSilence; silent {
					r.StuckIn = "the process has stopped"
				}
			}
		})
		if silent {
			s.seal(rank, worker.Hung)
		}
	}
}

// regroup releases the ranks that wait in Rank.Regroup, if no other is left to come, and reports whether it did.
func (s *supervisor) regroup() (released bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.ranks, func(r rankState) bool { return !r.regrouping && !r.settled() }) {
		return false
	}
	for rank := range s.ranks {
		if r := &s.ranks[rank]; r.regrouping {
			r.regrouping, r.Regrouped, released = false, true, true
			s.hub.Tell(rank, nil)
		}
	}
	return released
}

func (s *supervisor) allSettled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, rank := range s.ranks {
		if !rank.settled() {
			return false
		}
	}
	return true
}

// timeOut blames the ranks for which the others wait.
func (s *supervisor) timeOut() {
	var hung []int
	for rank := range s.processes {
		if _, waiting := s.hub.WaitingAt(rank); !waiting && !s.state(rank).settled() {
			hung = append(hung, rank)
		}
	}
	if len(hung) == 0 {
		hung = []int{0} // They were all on the move: the job as a whole is too slow.
	}
	for _, rank := range hung {
		s.markHung(rank)
	}
	s.hub.Fail(&harness.RankError{Rank: hung[0], Reason: fmt.Sprintf("still running after %v", s.spec.Timeout)})
}

func (s *supervisor) end(ctx context.Context, rank int) {
	process := s.processes[rank]
	if s.state(rank).Cut {
		s.hub.SetRetired(rank, true)
		process.Kill()
	}
	_ = process.Control().Close()
	overdue := awake.AfterFunc(s.grace, process.Kill)
	if s.spec.Wrap.Debugs() { // A debugger may outlast its worker for as long as it likes.
		defer context.AfterFunc(ctx, process.Kill)()
	}
	ended := process.Wait()
	inTime := overdue.Stop()
	s.update(rank, func(r *rankState) {
		r.Exit = ended
		r.Suspended = (ended.Suspended || s.suspended()) && !s.spec.Wrap.Debugs()
		r.Stopped = ended.Stopped && r.Suspended && r.Cut
		r.KilledFromOutside = slices.Contains(sentSignals, ended.Signal) && inTime && r.Crashed()
	})
}

// abandon ends the processes of a job whose other ranks could not start.
func (s *supervisor) abandon() {
	for _, process := range s.processes {
		if process != nil {
			process.Kill()
			_ = process.Control().Close()
			process.Wait()
		}
	}
}
