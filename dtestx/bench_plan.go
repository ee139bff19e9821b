package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/base/getopt"
	"github.com/daplharness/dtestx/internal/command/bench/measure"
)

// The ends of perftest's sweep.
const (
	sweepFrom = 2
	sweepTo   = 8 << 20
)

// benchPlanFlags are those that a client sends to its server.
func benchPlanFlags() []cli.Flag {
	number := func(name, short, byDefault, usage string) cli.Flag {
		return &cli.Int64Flag{Name: name, Aliases: strings.Fields(short), Base: 10, DefaultText: byDefault, Usage: usage}
	}
	return []cli.Flag{
		&cli.StringFlag{Name: "connection", Aliases: []string{"c"}, DefaultText: "RC", Usage: "send over `TYPE` RC or UD"},
		&cli.StringFlag{Name: "size", Aliases: []string{"s"}, DefaultText: "64K, or 2 for latency", Usage: "transfer `BYTES` at a time; K, M and G are binary"},
		&cli.BoolFlag{Name: "all", Aliases: []string{"a"}, Usage: "double the size from 2 to 8M, or on UD to the MTU"},
		&cli.StringFlag{Name: "min-size", Usage: "start a sweep at `BYTES`"},
		&cli.StringFlag{Name: "max-size", Usage: "end a sweep at `BYTES`"},
		number("iters", "n", "1000, or 5000 for write-bw", "time `N` iterations on each endpoint"),
		&cli.StringFlag{Name: "duration", Aliases: []string{"D"}, Usage: "time each size for `SECONDS`, or for such as 500ms or 2h"},
		number("warmup", "", "100, or -n if less", "first run `N` iterations that are not timed"),
		number("count", "", "1", "take `N` samples of each size; diff needs 5 or more"),
		number("tx-depth", "t", "128; 1 for latency; 64 for connect and resolve", "keep up to `N` requests in flight"),
		number("rx-depth", "r", "512", "keep `N` receives posted"),
		number("qp", "q", "1", "use `N` endpoints"),
		number("cq-mod", "Q", "100, or 1 above 8K", "ask for one completion in `N` requests"),
		&cli.BoolFlag{Name: "bidirectional", Aliases: []string{"b"}, Usage: "transfer in both directions"},
		&cli.BoolFlag{Name: "events", Aliases: []string{"e"}, Usage: "sleep on events in place of polling"},
		&cli.StringFlag{Name: "atomic_type", Aliases: []string{"A"}, DefaultText: "FETCH_AND_ADD", Usage: "use the atomic `TYPE` FETCH_AND_ADD or CMP_AND_SWAP"},
		&cli.BoolFlag{Name: "verify", Usage: "check every byte of every transfer, inside the timed loop"},
	}
}

func benchPlan(c *cli.Context) (measure.Plan, error) {
	test, names := measure.Test(c.Args().First()), measure.Names()
	plan := measure.DefaultPlan(test)
	switch {
	case c.NArg() == 0:
		return plan, exit.CannotRunf("name a test: %s", strings.Join(names, ", "))
	case test.Kind() == 0:
		return plan, exit.CannotRunf("unknown test %q%s (the tests: %s)", test, getopt.Suggest(string(test), names, ""), strings.Join(names, ", "))
	}
	plan.Bidirectional, plan.Events, plan.Verify = c.Bool("bidirectional"), c.Bool("events"), c.Bool("verify")
	for _, read := range []func(*cli.Context, *measure.Plan) error{readTypes, readSizes, readNumbers, readLength} {
		if err := read(c, &plan); err != nil {
			return plan, exit.CannotRunf("%w", err)
		}
	}
	return plan, plan.Validate()
}

func readTypes(c *cli.Context, plan *measure.Plan) error {
	switch name := strings.ToUpper(c.String("connection")); {
	case !c.IsSet("connection"):
	case name == "RC" || name == "UD":
		plan.UD = name == "UD"
	case slices.Contains([]string{"UC", "XRC", "SRD", "DC", "RAWETH"}, name):
		return fmt.Errorf("-c %s: DAT has no %s connections, only RC and UD", name, name)
	default:
		return fmt.Errorf("-c %q: it must be RC or UD", c.String("connection"))
	}
	switch name := strings.ToUpper(c.String("atomic_type")); {
	case !c.IsSet("atomic_type"):
	case !plan.Test.Atomic():
		return fmt.Errorf("%s takes no -A", plan.Test)
	case name == "CMP_AND_SWAP":
		plan.Swap = true
	case name != "FETCH_AND_ADD":
		return fmt.Errorf("-A %q: it must be FETCH_AND_ADD or CMP_AND_SWAP", c.String("atomic_type"))
	}
	return nil
}

func readSizes(c *cli.Context, plan *measure.Plan) error {
	sweep := c.Bool("all") || c.IsSet("min-size") || c.IsSet("max-size")
	size, err := sizeFlag(c, "size", plan.Sizes[0])
	if plan.Sizes = []int{size}; err != nil || !sweep {
		return err
	}
	if c.IsSet("size") {
		return fmt.Errorf("-s gives one size, so it cannot go with -a, --min-size or --max-size")
	}
	least, leastErr := sizeFlag(c, "min-size", sweepFrom)
	most, mostErr := sizeFlag(c, "max-size", max(sweepTo, least))
	if err := cmp.Or(leastErr, mostErr); err != nil {
		return err
	}
	if least > most {
		return fmt.Errorf("the sweep would start at %d bytes, past its end at %d", least, most)
	}
	plan.Sizes, plan.ToMTU = nil, !c.IsSet("max-size")
	for size := least; size < most; size *= 2 {
		plan.Sizes = append(plan.Sizes, size)
	}
	plan.Sizes = append(plan.Sizes, most)
	return nil
}

// sizeFlag reads such as 4096, 64K, 64KiB or 1m.
func sizeFlag(c *cli.Context, name string, otherwise int) (int, error) {
	if !c.IsSet(name) {
		return otherwise, nil
	}
	text := strings.ToUpper(c.String(name))
	digits := strings.TrimRight(text, "KMGIB")
	shift, known := map[string]int{"": 0, "B": 0, "K": 10, "KB": 10, "KIB": 10, "M": 20, "MB": 20, "MIB": 20, "G": 30, "GB": 30, "GIB": 30}[text[len(digits):]]
	size, err := strconv.Atoi(digits)
	if err != nil || !known || size < 1 || size > measure.MaxBytes>>shift {
		return 0, fmt.Errorf("--%s %q: it must be a size such as 4096, 64K or 1M, from 1 to %d bytes", name, c.String(name), measure.MaxBytes)
	}
	return size << shift, nil
}

func readNumbers(c *cli.Context, plan *measure.Plan) error {
	for _, flag := range []struct {
		name string
		to   *int
	}{{"count", &plan.Count}, {"tx-depth", &plan.TxDepth}, {"rx-depth", &plan.RxDepth}, {"qp", &plan.Endpoints}, {"cq-mod", &plan.Moderation}} {
		if !c.IsSet(flag.name) {
			continue
		}
		if *flag.to = int(c.Int64(flag.name)); *flag.to < 1 {
			return fmt.Errorf("--%s %d: it must be 1 or more", flag.name, *flag.to)
		}
	}
	return nil
}

func readLength(c *cli.Context, plan *measure.Plan) (err error) {
	switch text := c.String("duration"); {
	case c.IsSet("iters") && c.IsSet("duration"):
		return fmt.Errorf("give either -n or -D, not both")
	case c.IsSet("iters"):
		plan.Iterations = c.Int64("iters")
		plan.Warmup = min(plan.Warmup, plan.Iterations)
	case c.IsSet("duration"):
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			text += "s"
		}
		plan.Iterations = 0
		if plan.Duration, err = time.ParseDuration(text); err != nil {
			return fmt.Errorf("-D %q: it must be seconds, or such as 500ms or 2h", c.String("duration"))
		}
	}
	if c.IsSet("warmup") {
		plan.Warmup = c.Int64("warmup")
	}
	return nil
}
