// Package gather puts what a maintainer needs to know of a run on someone else's host into one file.
package gather

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"time"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/doctor"
	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

// Request is one run of the command.
type Request struct {
	// Providers are by default the usable entries of dat.conf.
	Providers []string
	// Cases is check's --run.
	Cases  string
	Output string
}

// DefaultOutput names a file after the present second.
func DefaultOutput() string { return time.Now().Format(stem) + ".tar.gz" }

// gathering is a run under way.
type gathering struct {
	bundle
	terminal io.Writer
	// dir is where the commands write.
	dir string
}

// Run gathers and writes the file, also if ctx ends first. No verdict makes it fail.
func (r Request) Run(ctx context.Context) error {
	if err := report.Writable(r.Output); err != nil {
		return err
	}
	dir, err := scratch.New("gather")
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	g := &gathering{bundle: newBundle(), terminal: report.Stdout, dir: dir.Path}
	if report.IsStdout(r.Output) {
		g.terminal = os.Stderr
	}
	g.say("%s\n", notice)
	g.addHost(ctx)
	examined := g.run(ctx, "doctor", "dat.conf's entries, the ports and the network interfaces", "doctor")
	if len(r.Providers) == 0 {
		r.Providers = usable(examined)
	}
	if len(r.Providers) == 0 && ctx.Err() == nil {
		g.say("No entry of dat.conf is usable, so no provider is tested: doctor.txt says why, and -P names one.")
	}
	r.test(ctx, g)
	stopped := context.Cause(ctx)
	g.Stopped = exit.Message(stopped)
	if err := report.WriteFile(r.Output, g.write); err != nil {
		return errors.Join(stopped, err)
	}
	g.say("\nWrote %s, with this list as %s. Nothing was sent.", report.Line(r.Output), manifestName)
	return stopped
}

// test runs each provider by itself, so that one which does not open keeps back no other. The long runs go last.
func (r Request) test(ctx context.Context, g *gathering) {
	folder := func(name string) string { return "provider-" + url.PathEscape(name) + "/" }
	for _, name := range r.Providers {
		in, provider := folder(name), "--provider="+name
		g.runForText(ctx, in+"attributes", "what the provider says of itself and the device", "-q", provider)
		g.run(ctx, in+"pair", "the connected test, with its ledger", "pair", provider)
		g.run(ctx, in+"pair-ud", "the UD test, with its ledger", "pair", "-u", provider)
	}
	for _, name := range r.Providers {
		args := []string{"check", "--provider=" + name}
		if r.Cases != "" {
			args = append(args, "--run="+r.Cases)
		}
		g.run(ctx, folder(name)+"check", "the suite, with the ledger and output of each case that failed", args...)
	}
}

// usable reads doctor's JSON.
func usable(examined []byte) (names []string) {
	var run result.Run[doctor.Report]
	if json.Unmarshal(examined, &run) != nil || len(run.Results) == 0 {
		return nil
	}
	for _, entry := range run.Results[0].Entries {
		if entry.Verdict == doctor.Usable {
			names = append(names, entry.Name)
		}
	}
	return names
}

func (g *gathering) say(format string, args ...any) { fmt.Fprintf(g.terminal, format+"\n", args...) }

// include adds a file, and tells the user.
func (g *gathering) include(file item, content []byte) {
	g.add(file, content)
	g.say("  %s", report.Line(file.String()))
}
