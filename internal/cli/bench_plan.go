package cli

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/getopt"
	"github.com/daplharness/dtestx/internal/command/bench/measure"
	"github.com/daplharness/dtestx/internal/command/bench/verbs"
)

// The ends of perftest's sweep.
const (
	sweepFrom = 2
	sweepTo   = 8 << 20
)

// endlessPeriod is how long each row of --run_infinitely lasts, as in perftest.
const endlessPeriod = 5 * time.Second

// benchPlanFlags are those that a client sends to its server.
func benchPlanFlags() []cli.Flag {
	number := func(name, short, byDefault, usage string) cli.Flag {
		return &cli.Int64Flag{Name: name, Aliases: strings.Fields(short), Base: 10, DefaultText: byDefault, Usage: usage}
	}
	return []cli.Flag{
		&cli.StringFlag{Name: "connection", Aliases: []string{"c"}, DefaultText: "RC",
			Usage: "send over `TYPE` RC or UD, or on verbs also UC, XRC or SRD"},
		toggle("rdma_cm R", "on verbs, connect through the RDMA connection manager"),
		toggle("use-srq", "on verbs, give all endpoints one receive queue"),
		toggle("overhead", "take turns through DAT and on verbs, and show what the provider adds"),
		&cli.StringFlag{Name: "size", Aliases: []string{"s"}, DefaultText: "64K, at most the MTU on UD; 2 for latency",
			Usage: "transfer `BYTES` at a time; K, M and G are binary"},
		toggle("all a", "double the size from 2 to 8M, or on UD to the MTU"),
		text("min-size", "start a sweep at `BYTES`"),
		text("max-size", "end a sweep at `BYTES`"),
		number("iters", "n", "1000, or 5000 for write-bw", "time `N` iterations on each endpoint"),
		text("duration D", "time each size for `SECONDS`, or for such as 500ms or 2h"),
		toggle("run_infinitely", "print a row for every -D, or 5 seconds, until interrupted"),
		number("warmup", "", "100, or -n if less", "first run `N` iterations that are not timed"),
		number("count", "", "1", "take `N` samples of each size; diff needs 5 or more"),
		number("tx-depth", "t", "128; 1 for latency; 64 for connect and resolve", "keep up to `N` requests in flight"),
		number("rx-depth", "r", "512", "keep `N` receives posted"),
		number("qp", "q", "1", "use `N` endpoints"),
		number("cq-mod", "Q", "100, or 1 above 8K", "ask for one completion in `N` requests"),
		number("outs", "o", "the device's limit", "keep up to `N` reads or atomics on the wire"),
		toggle("bidirectional b", "transfer in both directions"),
		toggle("events e", "sleep on events in place of polling"),
		&cli.StringFlag{Name: "atomic_type", Aliases: []string{"A"}, DefaultText: "FETCH_AND_ADD",
			Usage: "use the atomic `TYPE` FETCH_AND_ADD or CMP_AND_SWAP"},
		toggle("verify", "check every byte of every transfer, inside the timed loop"),
	}
}

func (c *call) benchPlan() measure.Plan {
	test, names := measure.Test(c.Args().First()), measure.Names()
	if program, is := strings.CutPrefix(string(test), "ib_"); is {
		test = measure.Test(strings.ReplaceAll(program, "_", "-"))
	}
	plan, all := measure.DefaultPlan(test), strings.Join(names, ", ")
	c.refuse(c.NArg() == 0, "name a test: %s", all)
	c.refuse(test.Kind() == 0, "unknown test %q%s (the tests: %s)", test, getopt.Suggest(string(test), names, ""), all)
	if c.err != nil {
		return plan
	}
	plan.Bidirectional, plan.Events, plan.Verify = c.Bool("bidirectional"), c.Bool("events"), c.Bool("verify")
	plan.CM, plan.SRQ, plan.Tuning = c.Bool("rdma_cm"), c.Bool("use-srq"), c.tuning()
	if c.Bool("overhead") {
		plan.Via = measure.ViaBoth
	} else if c.onVerbs() {
		plan.Via = measure.ViaVerbs
	}
	c.readTypes(&plan)
	c.readSizes(&plan)
	c.readNumbers(&plan)
	if c.err == nil {
		c.err = plan.Validate()
	}
	return plan
}

func (c *call) transport() verbs.Type { return verbs.Type(strings.ToUpper(c.String("connection"))) }

func (c *call) readTypes(plan *measure.Plan) {
	if name := c.transport(); name != "" {
		c.refuse(name == "DC" || name == "RAWETH", "-c %s needs a vendor's own calls; use perftest for it", name)
		c.refuse(!slices.Contains(measure.Types, name), "-c %q: it must be RC, UC, UD, XRC or SRD", c.String("connection"))
		plan.Type = name
	}
	if name := strings.ToUpper(c.String("atomic_type")); name != "" {
		plan.Swap = name == "CMP_AND_SWAP"
		c.refuse(!plan.Test.Atomic(), "%s takes no -A", plan.Test)
		c.refuse(!plan.Swap && name != "FETCH_AND_ADD",
			"-A %q: it must be FETCH_AND_ADD or CMP_AND_SWAP", c.String("atomic_type"))
	}
}

func (c *call) readSizes(plan *measure.Plan) {
	plan.Sizes, plan.ToMTU = []int{c.size("size", plan.Sizes[0])}, !c.IsSet("size")
	if !c.Bool("all") && !c.IsSet("min-size") && !c.IsSet("max-size") {
		return
	}
	c.refuse(c.IsSet("size"), "-s gives one size, so it cannot go with -a, --min-size or --max-size")
	least := c.size("min-size", sweepFrom)
	most := c.size("max-size", max(sweepTo, least))
	c.refuse(least > most, "the sweep would start at %d bytes, past its end at %d", least, most)
	plan.Sizes, plan.ToMTU = nil, !c.IsSet("max-size")
	for size := least; size < most && c.err == nil; size *= 2 {
		plan.Sizes = append(plan.Sizes, size)
	}
	plan.Sizes = append(plan.Sizes, most)
}

// size reads such as 4096, 64K, 64KiB or 1m.
func (c *call) size(name string, otherwise int) int {
	if !c.IsSet(name) {
		return otherwise
	}
	typed := strings.ToUpper(c.String(name))
	digits := strings.TrimRight(typed, "KMGIB")
	shift, known := map[string]int{
		"": 0, "B": 0, "K": 10, "KB": 10, "KIB": 10, "M": 20, "MB": 20, "MIB": 20, "G": 30, "GB": 30, "GIB": 30,
	}[typed[len(digits):]]
	size, err := strconv.Atoi(digits)
	c.refuse(err != nil || !known || size < 1 || size > measure.MaxBytes>>shift,
		"--%s %q: it must be a size such as 4096, 64K or 1M, from 1 to %d bytes", name, c.String(name), measure.MaxBytes)
	return size << shift
}

func (c *call) readNumbers(plan *measure.Plan) {
	for i, to := range []*int{&plan.Count, &plan.TxDepth, &plan.RxDepth, &plan.Endpoints, &plan.Moderation, &plan.Reads} {
		if name := []string{"count", "tx-depth", "rx-depth", "qp", "cq-mod", "outs"}[i]; c.IsSet(name) {
			*to = int(c.Int64(name))
			c.refuse(*to < 1, "--%s %d: it must be 1 or more", name, *to)
		}
	}
	c.refuse(c.IsSet("iters") && c.IsSet("duration"), "give either -n or -D, not both")
	if plan.Endless = c.Bool("run_infinitely"); plan.Endless && !c.IsSet("iters") {
		plan.Iterations, plan.Duration = 0, endlessPeriod
	}
	if c.IsSet("iters") {
		plan.Iterations, plan.Warmup = c.Int64("iters"), min(plan.Warmup, c.Int64("iters"))
	}
	if typed := c.String("duration"); typed != "" {
		if _, err := strconv.ParseFloat(typed, 64); err == nil {
			typed += "s"
		}
		duration, err := time.ParseDuration(typed)
		c.refuse(err != nil, "-D %q: it must be seconds, or such as 500ms or 2h", c.String("duration"))
		plan.Iterations, plan.Duration = 0, duration
	}
	if c.IsSet("warmup") {
		plan.Warmup = c.Int64("warmup")
	}
}
