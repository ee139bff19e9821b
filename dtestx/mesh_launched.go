package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/mesh"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/remote"
	"github.com/daplharness/dtestx/internal/session/rendezvous"
)

// runLaunchedMesh is one of the processes that a launcher started. Rank 0 leads. Each of the
// others is its agent, and starts that one rank's worker.
func runLaunchedMesh(c *cli.Context, place *rendezvous.Place) (err error) {
	place.Root, place.Job = cmp.Or(c.String("root"), place.Root), cmp.Or(c.String("job"), place.Job)
	if place.Port, err = intWithin(c, "port", 0, math.MaxUint16); err != nil {
		return err
	}
	switch {
	case !c.IsSet("provider"):
		return exit.CannotRunf("under %s, mesh needs -P: the default provider is on the software fabric", place.Launcher)
	case c.IsSet("ranks"):
		return exit.CannotRunf("--ranks is for a mesh without a launcher; %s has started %d", place.Launcher, place.Size)
	case place.Size < 2 || place.Size > mesh.MaxRanks:
		return exit.CannotRunf("a mesh has 2 to %d ranks; %s has started %d", mesh.MaxRanks, place.Launcher, place.Size)
	case place.Root == "":
		return exit.CannotRunf("%s does not say where rank 0 runs: give --root HOST", place.Launcher)
	case place.Job == "":
		return exit.CannotRunf("%s gives this job no id to tell it from others: give --job NAME", place.Launcher)
	}
	limit := c.Duration("launch-timeout")
	meeting, cancel := context.WithTimeoutCause(c.Context, limit, fmt.Errorf("waited %v (--launch-timeout)", limit))
	defer cancel()
	target, unresolved := resolveProvider(c, c.String("provider"))
	if place.Rank == 0 {
		return leadLaunchedMesh(meeting, c, place, target, unresolved)
	}
	host, _ := os.Hostname()
	conn, err := place.Call(meeting, host, exit.Message(unresolved))
	if err != nil {
		return cmp.Or(unresolved, err)
	}
	server := remote.Server{Admit: mesh.Admit(place.Rank, place.Size)}
	if unresolved == nil {
		server.Targets = []*launch.Target{target}
	}
	verdict, err := server.ServeConn(c.Context, conn)
	if err != nil {
		return fmt.Errorf("rank %d: %w", place.Rank, err)
	}
	return exit.Quiet(verdict.Status) // Rank 0 has said why.
}

func leadLaunchedMesh(meeting context.Context, c *cli.Context, place *rendezvous.Place, own *launch.Target, unresolved error) error {
	hosts, targets, problems := make([]*remote.Host, place.Size), make([]*launch.Target, place.Size), make([]error, place.Size)
	targets[0], problems[0] = own, unresolved
	var greetings sync.WaitGroup
	absent := place.Gather(meeting, func(arrival rendezvous.Arrival) {
		greetings.Go(func() {
			rank := arrival.Rank
			if hosts[rank], problems[rank] = remote.Adopt(c.Context, arrival.Host, arrival.Conn); problems[rank] != nil {
				return
			}
			if arrival.Problem != "" {
				problems[rank] = fmt.Errorf("%s: %s", arrival.Host, arrival.Problem)
			} else {
				targets[rank], problems[rank] = hosts[rank].Resolve(c.Context, c.String("provider"), launch.Libraries{})
			}
		})
	})
	greetings.Wait()
	err := cmp.Or(firstProblem(problems), absent)
	if err == nil {
		err = leadMesh(c, targets, place.Size)
	}
	// A launcher may end the job as soon as one rank has failed, so rank 0 speaks first.
	printError(err)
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

func firstProblem(problems []error) error {
	for rank, problem := range problems {
		if problem != nil {
			return fmt.Errorf("rank %d: %w", rank, problem)
		}
	}
	return nil
}
