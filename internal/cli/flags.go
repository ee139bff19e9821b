package cli

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/host/limit"
	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/result/known"
)

// The flags that several commands share, each beside the function that reads it.

// Limits of those flags.
const (
	maxJobs         = 256
	maxRepeat       = 10000
	maxPort         = math.MaxUint16
	minTimeoutScale = 0.01
	maxTimeoutScale = 1000
)

// toggle, text, file, number and span declare a flag. Its aliases follow its name, after blanks.
func toggle(names, usage string) cli.Flag {
	name, aliases := split(names)
	return &cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage, DisableDefaultText: true}
}

func text(names, usage string) cli.Flag {
	name, aliases := split(names)
	return &cli.StringFlag{Name: name, Aliases: aliases, Usage: usage}
}

func file(name, usage string) cli.Flag {
	return &cli.StringFlag{Name: name, TakesFile: true, Usage: usage}
}

func number(name string, value int, usage string) cli.Flag {
	return &cli.IntFlag{Name: name, Value: value, Usage: usage}
}

func span(name string, value time.Duration, usage string) cli.Flag {
	return &cli.DurationFlag{Name: name, Value: value, Usage: usage}
}

func split(names string) (name string, aliases []string) {
	all := strings.Fields(names)
	return all[0], all[1:]
}

func fabricFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "fault", Usage: "inject the faults in `SPEC`, such as drop:rtu:1 or fail:ibv_create_qp:2"},
		profileFlag(""),
		number("ranks-per-node", 1, "put `N` processes behind each LID of the software fabric"),
		&cli.Uint64Flag{Name: "seed", Value: 1, Usage: "seed the random choices with `N`"},
	}
}

// fabric reads fabricFlags: what is for the software fabric, and the faults for the ledger.
func (c *call) fabric() (options softib.Options, calls []fault.Call) {
	for _, spec := range c.StringSlice("fault") {
		plan, err := fault.Parse(spec)
		c.refuse(err != nil, "--fault: %w", err)
		options.Faults, calls = append(options.Faults, plan.Wire...), append(calls, plan.Calls...)
	}
	err := ledger.CheckFaults(calls)
	c.refuse(err != nil, "--fault: %w", err)
	options.Profile, options.Seed, options.Trace = c.profile(), c.Uint64("seed"), c.Bool("trace")
	options.RanksPerNode = c.within("ranks-per-node", 1, softib.MaxProcesses)
	return options, calls
}

func profileFlag(when string) cli.Flag {
	var names []string
	for _, profile := range softib.Profiles() {
		names = append(names, profile.Name)
	}
	return text("profile", when+"be the software device `NAME`: "+strings.Join(names, ", "))
}

func (c *call) profile() string {
	err := softib.CheckProfile(cmp.Or(c.String("profile"), softib.DefaultProfile))
	c.refuse(err != nil, "--profile: %w", err)
	return c.String("profile")
}

func traceFlag() cli.Flag {
	return toggle("trace", "print ucm's connection messages as a ladder, with the injected faults marked")
}

// jobs reads --jobs, and lowers it to what this host has room for.
func (c *call) jobs() int {
	limit.Raise()
	asked, room := c.within("jobs", 1, maxJobs), limit.Jobs()
	if asked > room {
		logrus.Warnf("running %d at once, and not %d: the limits on open files and threads leave room for no more",
			room, asked)
	}
	return min(asked, room)
}

func tuningFlag() cli.Flag {
	return toggle("keep-tuning", "keep all your DAPL_* settings where a case sets no conditions of its own")
}

func scaleFlag() cli.Flag {
	return &cli.Float64Flag{Name: "timeout-scale", Value: 1, Usage: "multiply every deadline by `FACTOR`"}
}

func (c *call) timeoutScale() float64 {
	scale := c.Float64("timeout-scale")
	within := scale >= minTimeoutScale && scale <= maxTimeoutScale
	c.refuse(!within, "--timeout-scale %v: it must be from %v to %v", scale, minTimeoutScale, maxTimeoutScale)
	return scale
}

func knownFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "known", TakesFile: true,
		Usage: "lay the known findings in `FILE` over the built-in ones; off drops those"}
}

func judgeFlags() []cli.Flag {
	return []cli.Flag{knownFlag(), toggle("strict", "fail on known findings too")}
}

func (c *call) judge() judge.Judge {
	set, err := known.Load(c.StringSlice("known")...)
	c.check(err)
	return judge.Judge{Known: set, Strict: c.Bool("strict")}
}
