package judge

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/daplharness/dtestx/internal/host/limit"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
)

// The last words of a Go runtime that the host has refused something.
var (
	noThread = regexp.MustCompile(`(?m)^runtime(/cgo)?: (pthread_create failed|failed to create new OS thread)`)
	noMemory = regexp.MustCompile(`(?m)^fatal error: .*(out of memory|cannot allocate memory|failed to reserve)`)
)

// hostsFault says how the host, and not the provider, accounts for a job that went wrong, or is nil.
func (r Rules) hostsFault(job launch.Facts) error {
	// A batch system kills the other ranks when one has crashed.
	brokeItself := slices.ContainsFunc(job.Ranks, func(report launch.Report) bool {
		return !report.KilledFromOutside && died(report) || report.Fate == worker.Hung
	})
	for rank, report := range job.Ranks {
		if cause := shortage(report); cause != nil {
			return &CannotRun{Rank: rank, Cause: cause}
		}
		if report.KilledFromOutside && !brokeItself && !r.KilledRanksFail {
			return &CannotRun{Rank: rank, Cause: fmt.Errorf("process %d was %s from outside, so there is no verdict\n"+
				"  fix: look for a batch system's limit, or in `dmesg` for the out-of-memory killer",
				report.PID, report.Ending())}
		}
	}
	return nil
}

func shortage(report launch.Report) error {
	switch {
	case report.Crashed() && noThread.MatchString(report.Output):
		return limit.Threads.RanOut()
	case report.Crashed() && noMemory.MatchString(report.Output) && limit.AddressSpace.Limit() < math.MaxInt32:
		// With no limit, it is likelier that the provider gave an absurd size.
		return limit.AddressSpace.RanOut()
	}
	for _, record := range report.Records {
		if resource, ranOut := limit.Of(record.Shortage); ranOut {
			return resource.RanOut()
		}
	}
	return nil
}
