package main

import (
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/preload/cmtrace"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

func traceFlag() cli.Flag {
	return &cli.BoolFlag{Name: "trace", Usage: "print ucm's connection messages as a ladder, with the injected faults marked"}
}

// checkTraceable refuses --trace on a real device.
func checkTraceable(c *cli.Context, target *launch.Target) error {
	if c.Bool("trace") && !target.Software {
		return exit.CannotRunf("--trace needs the software fabric, and %s is not on it", target.Name)
	}
	return nil
}

// writeTraces prints the ladder of each case that has one.
func writeTraces(out io.Writer, results []result.Case) error {
	traced := false
	for _, c := range results {
		if len(c.Trace) == 0 {
			continue
		}
		traced = true
		fmt.Fprintf(out, "\n%s on %s: %s\n", c.Case, report.Line(c.Provider), c.Verdict)
		if err := cmtrace.WriteLadder(out, c.Trace); err != nil {
			return err
		}
	}
	if !traced {
		return cmtrace.WriteLadder(out, nil)
	}
	return nil
}
