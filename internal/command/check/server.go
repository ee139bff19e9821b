package check

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/remote"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/internal/suite"
)

// Server runs the second side of the cases that a client selects.
type Server struct {
	Output
	Address string
	Targets []*launch.Target
}

// Run waits for one client, and reports that client's run as its own.
func (s Server) Run(ctx context.Context) error {
	listener, err := net.Listen("tcp", s.Address)
	if err != nil {
		return fmt.Errorf("cannot wait for a client: %w", err)
	}
	fmt.Fprintln(s.Files.Terminal(), "Server waiting for a check client on", listener.Addr())
	verdict, err := remote.Server{Targets: s.Targets, Admit: Admit}.Serve(ctx, listener)
	if err != nil {
		return err
	}
	if verdict.Error != "" {
		err = exit.CannotRunf("the client stopped: %s", verdict.Error)
	}
	run := verdict.Run
	if run == nil || slices.ContainsFunc(run.Results, func(r result.Case) bool { return !r.Verdict.Valid() }) {
		return cmp.Or(err, exit.CannotRunf("the client sent no usable results"))
	}
	terminal := report.NewTerminal(s.Files.Terminal(), s.Verbose)
	terminal.Begin(run, len(run.Results), io.Discard)
	for _, finished := range run.Results {
		terminal.Add(finished)
	}
	terminal.End(run)
	err = errors.Join(err, s.Files.Write(report.ViewsOf(run)))
	return cmp.Or(err, judge.Judge{Strict: run.Strict}.Status(run.Results...))
}

// Edition identifies the cases of this binary, which the two sides of a run must share.
func Edition() string {
	catalogue := sha256.New()
	for _, c := range suite.All() {
		fmt.Fprintln(catalogue, c.Name, c.Rule, c.Ranks)
	}
	return fmt.Sprintf("%.4x", catalogue.Sum(nil))
}
