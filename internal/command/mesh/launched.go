package mesh

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/remote"
	"github.com/daplharness/dtestx/internal/session/rendezvous"
)

// Launched is one of the processes that srun or mpirun started. Rank 0 leads. Each of the others is
// its agent, and starts that one rank's worker.
type Launched struct {
	Request
	Place *rendezvous.Place
	// Provider names the provider. Target is what this rank found for it, or else Unresolved says why
	// there is none, which the others must hear too.
	Provider   string
	Target     *launch.Target
	Unresolved error
	// Patience is how long the ranks have to arrive.
	Patience time.Duration
	// End ends the reports, prints the error, and returns the command's outcome. A launcher may end the job as
	// soon as one rank has failed, so rank 0 speaks first.
	End func(error) error
}

// Run plays this process's part. Every rank returns the verdict's exit status.
func (l Launched) Run(ctx context.Context) error {
	meeting, cancel := awake.WithTimeout(ctx, l.Patience, fmt.Errorf("waited %v (--launch-timeout)", l.Patience))
	defer cancel()
	if l.Place.Rank == 0 {
		return l.lead(ctx, meeting)
	}
	host, _ := os.Hostname()
	conn, err := l.Place.Call(meeting, host, exit.Message(l.Unresolved))
	if err != nil {
		return cmp.Or(l.Unresolved, err)
	}
	server := remote.Server{Admit: admit(l.Place.Rank, l.Place.Size)}
	if l.Unresolved == nil {
		server.Targets = []*launch.Target{l.Target}
	}
	verdict, err := server.ServeConn(ctx, conn)
	if err != nil {
		return fmt.Errorf("rank %d: %w", l.Place.Rank, err)
	}
	return exit.Quiet(verdict.Status) // Rank 0 has said why.
}

func (l Launched) lead(ctx, meeting context.Context) error {
	size := l.Place.Size
	hosts, targets, problems := make([]*remote.Host, size), make([]*launch.Target, size), make([]error, size)
	targets[0], problems[0] = l.Target, l.Unresolved
	var greetings sync.WaitGroup
	err := l.Place.Gather(meeting, func(arrival rendezvous.Arrival) {
		greetings.Go(func() {
			rank := arrival.Rank
			switch hosts[rank], problems[rank] = remote.Adopt(ctx, arrival.Host, arrival.Conn); {
			case problems[rank] != nil:
			case arrival.Problem != "":
				problems[rank] = fmt.Errorf("%s: %s", arrival.Host, arrival.Problem)
			default:
				targets[rank], problems[rank] = hosts[rank].Resolve(ctx, l.Provider, launch.Libraries{})
			}
		})
	})
	greetings.Wait()
	if rank := slices.IndexFunc(problems, func(problem error) bool { return problem != nil }); rank >= 0 {
		err = fmt.Errorf("rank %d: %w", rank, problems[rank])
	}
	if l.Launch.Targets, l.Launch.Ranks = targets, size; err == nil {
		err = l.attempt(ctx)
	}
	err = l.End(err)
	for _, host := range hosts {
		if host != nil {
			greetings.Go(func() {
				_ = host.Conclude(remote.Verdict{Status: exit.Status(err)})
				host.Close()
			})
		}
	}
	greetings.Wait()
	return exit.Quiet(exit.Status(err))
}
