package judge

import (
	"fmt"
	"math"
	"slices"

	"github.com/daplharness/dtestx/internal/base/lazy"
	"github.com/daplharness/dtestx/internal/host/limit"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
)

// The last words of a Go runtime that the host has refused something.
var (
	noThread = lazy.Regexp(`(?m)^runtime(/cgo)?: (pthread_create failed|failed to create new OS thread)`)
	noMemory = lazy.Regexp(`(?m)^fatal error: .*(out of memory|cannot allocate memory|failed to reserve)`)
)

// noPort is what scm prints, and noPortForCase what Go says to a case that plays scm's peer.
var (
	noPort = lazy.Regexp(
		`(dapl_connect_socket|init cr pipe) .*(Cannot assign requested address|already in use)`)
	noPortForCase = lazy.Regexp(
		`dial tcp4? \S+ connect: cannot assign requested address|listen tcp4? \S*:0: \w+: address already in use`)
)

// fabricFull is what the software fabric prints when a process finds every place taken.
var fabricFull = lazy.Regexp(`cannot join the fabric, which takes \d+ processes: Too many users`)

// hostsFault says how the host, and not the provider, accounts for a job that went wrong, or is nil.
func hostsFault(job launch.Facts) error {
	// A batch system kills the other ranks when one has crashed.
	brokeItself := slices.ContainsFunc(job.Ranks, func(report launch.Report) bool {
		return !report.KilledFromOutside && died(report) || report.Fate == worker.Hung && !report.Stopped
	})
	for _, rank := range byBlame(job) {
		report := job.Ranks[rank]
		if cause := shortage(report); cause != nil {
			return &CannotRun{Rank: rank, Cause: cause}
		}
		if cause := interference(report); cause != nil && !brokeItself {
			return &CannotRun{Rank: rank, Cause: cause, Outside: true}
		}
	}
	if rank := slices.IndexFunc(job.Ranks, func(report launch.Report) bool { return report.Suspended }); rank >= 0 {
		return &CannotRun{Rank: rank, Cause: ErrSuspended}
	}
	return nil
}

func interference(report launch.Report) error {
	switch {
	case report.KilledFromOutside:
		return fmt.Errorf("process %d was %s from outside, so there is no verdict\n"+
			"  fix: look for a batch system's limit, or in `dmesg` for the out-of-memory killer", report.PID, report.Ending())
	case report.Stopped:
		return fmt.Errorf("process %d was stopped from outside and never continued, so there is no verdict", report.PID)
	}
	return nil
}

func shortage(report launch.Report) error {
	switch {
	case report.Crashed() && noThread().MatchString(report.Output):
		return limit.Threads.RanOut()
	case report.Crashed() && noMemory().MatchString(report.Output) && limit.AddressSpace.Limit() < math.MaxInt32:
		// With no limit, it is likelier that the provider gave an absurd size.
		return limit.AddressSpace.RanOut()
	case len(report.Records) == 0 && noPort().MatchString(report.Output), // A ledger knows better.
		slices.ContainsFunc(report.Failures, func(f result.Failure) bool { return noPortForCase().MatchString(f.String()) }):
		return limit.Ports.RanOut()
	case fabricFull().MatchString(report.Output):
		return fmt.Errorf("the software fabric is full, so there is no verdict\n"+
			"  fix: it takes %d processes, of all the runs that share it; run fewer at once", softib.MaxProcesses)
	}
	for _, record := range report.Records {
		if resource, ranOut := limit.Of(record.Shortage); ranOut {
			return resource.RanOut()
		}
	}
	return nil
}
