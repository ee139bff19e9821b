// Package launch starts the processes that load providers: workers that run one job as a group of
// ranks, and other people's programs. It gives each its fabric, dat.conf and preloaded libraries,
// and sees to it that none is left behind.
package launch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/limit"
	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/host/setting"
	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/proc/worker"
)

// startsAtOnce overlaps the round trips to many hosts.
const startsAtOnce = 64

// Spec says where and how a job runs.
type Spec struct {
	// Rank r runs on Targets[r % len(Targets)].
	Targets []*Target
	Ranks   int
	// Env holds settings that win over the caller's environment.
	Env map[string]string
	// Keep says which of the caller's other settings reach the workers.
	Keep setting.Keep
	// Connections is how many each rank holds at once, if that is known.
	Connections int
	// Verbose turns on the workers' debug log, and leaves the providers' logging on.
	Verbose bool
	// Fabric matters to software targets only. Its wire faults are an error on hardware.
	Fabric FabricSpec
	// Audit runs the workers under the ledger. CallFaults imply it.
	Audit      bool
	CallFaults []fault.Call
	// Wrap, if it has a debugger, turns off Timeout and every other deadline of the launcher.
	Wrap Wrap
	// Timeout, if set, is when ranks that still run count as hung.
	Timeout time.Duration

	// Silence, if set, is how long a rank's process may be stopped before it counts as hung.
	Silence time.Duration
	// Stop, when it is closed, asks the ranks to end early; see worker.Rank.AwaitStop.
	Stop <-chan struct{}
	// OnNote receives what the ranks say on the way, one call at a time.
	OnNote func(rank int, note worker.Note)
	// Output, if set, receives the workers' logs and the providers' output as whole lines, from
	// several goroutines. They are in the outcome either way.
	Output io.Writer
}

func (s Spec) target(rank int) *Target { return s.Targets[rank%len(s.Targets)] }

func (s Spec) ranksHere() (count int) {
	for rank := range s.Ranks {
		if _, here := s.target(rank).Host.(Local); here {
			count++
		}
	}
	return count
}

// Run runs a job to its end. An error means that it could not start, or that ctx ended, in which
// case the outcome so far is returned too. What became of the job itself is in the outcome.
func Run[P, R any](ctx context.Context, job worker.Job[P, R], spec Spec, params P) (*Outcome[R], error) {
	encoded, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	fabric, err := spec.openFabric()
	if err != nil {
		return nil, explainShortage(err)
	}
	if fabric != nil {
		defer func() { _ = fabric.Close() }()
	}
	release, err := limit.Workers(ctx, spec.ranksHere())
	if err != nil {
		return nil, err
	}
	defer release()
	s := newSupervisor(spec)
	var starts errgroup.Group
	starts.SetLimit(startsAtOnce)
	for rank := range spec.Ranks {
		order := spec.order(rank, job.Name(), encoded, fabric)
		starts.Go(func() (err error) {
			live := spec.Output
			if order.Wrapper != nil {
				live = spec.Wrap.Output
			}
			s.processes[rank], err = spec.target(rank).Host.Start(order, live)
			if err != nil {
				return fmt.Errorf("rank %d: %w", rank, err)
			}
			return nil
		})
	}
	if err := starts.Wait(); err != nil {
		s.abandon()
		return nil, explainShortage(err)
	}
	s.run(ctx)

	outcome := &Outcome[R]{Results: make([]R, spec.Ranks)}
	outcome.Failure, outcome.Audited = s.hub.Failure(), spec.Audit
	var problems []error
	for rank, state := range s.ranks {
		outcome.Ranks = append(outcome.Ranks, state.Report)
		if state.result != nil {
			problems = append(problems, json.Unmarshal(state.result, &outcome.Results[rank]))
		}
		if wrapper := spec.Wrap.of(rank, spec.Ranks); wrapper != nil && !state.heard && !state.Cut {
			problems = append(problems, fmt.Errorf("--wrap: %s ended before the worker had begun (%s)",
				wrapper[0], state.Ending()))
		}
		if state.Problem != "" {
			problems = append(problems, fmt.Errorf("rank %d: %s", rank, state.Problem))
			if strings.Contains(state.Problem, syscall.EMFILE.Error()) {
				problems = append(problems, limit.Descriptors.RanOut())
			} else if strings.Contains(state.Problem, ledger.NoRoom) {
				problems = append(problems, scratch.ErrFull)
			}
		}
	}
	if ctx.Err() != nil {
		return outcome, context.Cause(ctx)
	}
	noRoom := func(r Report) bool { return strings.Contains(r.Output, softib.NoRoom) }
	if fabric != nil && slices.ContainsFunc(outcome.Ranks, noRoom) {
		// The stalled traffic would be taken for the provider's failure.
		return nil, fmt.Errorf("the software fabric ran out of room in %s; free some, or move it with %s",
			fabric.Dir(), scratch.RootVariable)
	}
	witness := fabric
	if !spec.Fabric.private() {
		witness = nil // What a shared fabric saw is not this job's alone.
	}
	outcome.Evidence, err = Gather(witness, spec.CallFaults, outcome.Records())
	return outcome, errors.Join(append(problems, err)...)
}

// explainShortage adds the remedy to an error that comes of a limit of this host.
func explainShortage(err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	if resource, ranOut := limit.Of(errno); ranOut {
		return errors.Join(err, resource.RanOut())
	}
	if errno == syscall.ENOSPC || errno == syscall.EDQUOT {
		return errors.Join(err, scratch.ErrFull)
	}
	return err
}

func (s Spec) order(rank int, job string, params json.RawMessage, fabric *softib.Fabric) Order {
	target := s.target(rank)
	order := Order{
		Request: worker.Request{
			Job: job, Params: params, Rank: rank, Size: s.Ranks,
			Provider: target.Provider, DATLibrary: target.Libraries.DAT, LogLevel: logrus.InfoLevel,
			Beat: s.Silence / beatsInSilence,
		},
		Entry: target.Entry, Settings: s.Env, Keep: s.Keep, Verbose: s.Verbose,
		Audit: s.Audit || len(s.CallFaults) > 0, CallFaults: s.CallFaults, Wrapper: s.Wrap.of(rank, s.Ranks),
	}
	if target.Kind == harness.SCM { // Each has a socket.
		order.Descriptors = s.Connections
	}
	if s.Verbose {
		order.Request.LogLevel = logrus.DebugLevel
	}
	switch {
	case fabric == nil:
	case s.Fabric.private():
		order.Fabric = fabric.RankEnv(rank)
	default: // Others use this fabric too, so it hands out the ranks itself.
		order.Fabric = fabric.Env()
	}
	return order
}
