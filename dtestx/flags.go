package main

import (
	"io"
	"os"
	"strings"

	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result/report"
)

// The flags that several commands share, each beside the function that reads it.

func libraryFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "provider-lib", TakesFile: true, Usage: "test the provider build at `PATH` in place of -P's library"},
		&cli.StringFlag{Name: "dat-lib", TakesFile: true, Usage: "use the libdat2 at `PATH`"},
	}
}

// resolveProvider finds a provider on this machine, with the libraries of libraryFlags, and warns
// of repaired dat.conf lines.
func resolveProvider(c *cli.Context, name string) (*launch.Target, error) {
	libraries, err := librariesOf(c, "", launch.Libraries{})
	if err != nil {
		return nil, err
	}
	return resolveOn(c, nil, name, libraries)
}

// warnOfSettings names the DAPL_* variables that the providers would misread.
func warnOfSettings() {
	for _, finding := range diagnose.Settings(diagnose.SettingsOf(os.Environ())) {
		logrus.Warn(finding.Error())
	}
}

func fabricFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "fault", Usage: "inject the faults in `SPEC`, such as drop:rtu:1 or fail:ibv_create_qp:2"},
		&cli.StringFlag{Name: "profile", Usage: "be the software device `NAME`: " + profileNames()},
		&cli.IntFlag{Name: "ranks-per-node", Value: 1, Usage: "put `N` processes behind each LID of the software fabric"},
		&cli.Uint64Flag{Name: "seed", Value: 1, Usage: "seed the random choices with `N`"},
	}
}

func profileNames() string {
	var names []string
	for _, profile := range softib.Profiles() {
		names = append(names, profile.Name)
	}
	return strings.Join(names, ", ")
}

// fabricOptions reads fabricFlags: what is for the software fabric, and the faults for the ledger.
func fabricOptions(c *cli.Context) (softib.Options, []fault.Call, error) {
	options := softib.Options{Profile: c.String("profile"), Seed: c.Uint64("seed")}
	var calls []fault.Call
	for _, spec := range c.StringSlice("fault") {
		plan, err := fault.Parse(spec)
		if err != nil {
			return options, nil, exit.CannotRunf("--fault: %w", err)
		}
		options.Faults, calls = append(options.Faults, plan.Wire...), append(calls, plan.Calls...)
	}
	if err := ledger.CheckFaults(calls); err != nil {
		return options, nil, exit.CannotRunf("--fault: %w", err)
	}
	if options.Profile != "" {
		if err := softib.CheckProfile(options.Profile); err != nil {
			return options, nil, exit.CannotRunf("--profile: %w", err)
		}
	}
	var err error
	options.RanksPerNode, err = intWithin(c, "ranks-per-node", 1, softib.MaxProcesses)
	return options, calls, err
}

// intWithin reads a flag's value, and refuses one outside its limits.
func intWithin(c *cli.Context, name string, least, most int) (int, error) {
	value := c.Int(name)
	if value < least || value > most {
		return 0, exit.CannotRunf("%s %d: it must be from %d to %d", spelled(name), value, least, most)
	}
	return value, nil
}

// spelled is a flag's name as users type it.
func spelled(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

// reportFlags returns the flags of those formats, from "json", "junit" and "html".
func reportFlags(formats ...string) []cli.Flag {
	what := map[string]string{"json": "the results as JSON", "junit": "JUnit XML", "html": "a self-contained HTML page"}
	var flags []cli.Flag
	for _, format := range formats {
		flags = append(flags, &cli.StringFlag{Name: format, TakesFile: true, Usage: "write " + what[format] + " to `FILE` (- for stdout)"})
	}
	return flags
}

func reportFiles(c *cli.Context) report.Files {
	return report.Files{JSON: c.String("json"), JUnit: c.String("junit"), HTML: c.String("html")}
}

// textOutput is stdout, unless a report goes there.
func textOutput(files report.Files) io.Writer {
	if files.UsesStdout() {
		return os.Stderr
	}
	return os.Stdout
}
