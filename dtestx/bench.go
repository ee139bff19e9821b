package main

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/bench"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/ucm"
)

func init() { register(benchCommand) }

func benchCommand() *cli.Command {
	return &cli.Command{
		Name:      "bench",
		Usage:     "measure bandwidth, latency and connection rate",
		ArgsUsage: "TEST [HOST]",
		Description: `TEST is write-bw, read-bw, send-bw, atomic-bw, write-lat, read-lat, send-lat, atomic-lat, connect,
resolve or register. With no HOST this is the server, which takes every option of the test from its client
and may leave TEST out. Flags and columns follow perftest.

Examples:
   dtestx bench write-bw --pair -a --html sweep.html    both sides here, on the software fabric
   dtestx bench -P ofa-v2-mlx4_0-1u                     a server, and on another node its client:
   dtestx bench send-lat -P ofa-v2-mlx4_0-1u -c UD node1
   dtestx bench read-bw -P ofa-v2-mlx4_0-1u --hosts node1,node2 --count 10 --json new.json`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "provider", Aliases: []string{"P"}, Usage: "use the provider `NAME` (default: " + defaultProvider + "; with --pair, soft-ucm)"},
			&cli.BoolFlag{Name: "pair", Usage: "run both sides on this machine"},
		}, benchPlanFlags(), []cli.Flag{
			&cli.StringFlag{Name: "cpu", Usage: "pin this side to core `N`; for both sides, SERVER,CLIENT"},
			&cli.BoolFlag{Name: "report_gbits", Usage: "show bandwidth in Gb/s"},
			&cli.Float64Flag{Name: "min-bw", DefaultText: "none", Usage: "fail if any size averages less than `RATE`, in the table's unit"},
			&cli.Float64Flag{Name: "max-lat", DefaultText: "none", Usage: "fail if any size has a median above `MICROSECONDS`"},
			&cli.DurationFlag{Name: "timeout", Value: 10 * time.Second, Usage: "give up after `TIME` with no progress"},
			&cli.IntFlag{Name: "port", Aliases: []string{"p"}, Value: bench.DefaultPort, Usage: "meet on TCP port `N`; with 0 a server picks a free one"},
			&cli.StringFlag{Name: "bind", Usage: "as the server, listen only on `ADDRESS`"},
			&cli.DurationFlag{Name: "accept-timeout", DefaultText: "a server for ever, a client 30s", Usage: "wait at most `TIME` for the peer to appear"},
			&cli.StringFlag{Name: "profile", Usage: "with --pair, be the software device `NAME`: " + profileNames()},
		}, libraryFlags(), reportFlags("json", "html"), hostFlags()),
		Action: runBench,
	}
}

func runBench(c *cli.Context) error {
	request, err := benchRequest(c)
	if err != nil {
		return err
	}
	where, err := openSides(c)
	if err != nil {
		return err
	}
	defer where.Close()
	provider := "soft-ucm"
	if request.Params.Meeting != nil {
		provider, request.Launch.Fabric.Shared = defaultProvider, true
	}
	if c.IsSet("provider") {
		provider = c.String("provider")
	}
	if request.Launch.Targets, err = where.targets(c, provider); err != nil {
		return err
	}
	warnOfSettings()
	return bench.Run(c.Context, request)
}

func benchRequest(c *cli.Context) (request bench.Request, err error) {
	files := reportFiles(c)
	request = bench.Request{
		Gates: bench.Gates{MinBandwidth: c.Float64("min-bw"), MaxLatency: c.Float64("max-lat")},
		Gbits: c.Bool("report_gbits"), Out: textOutput(files), Files: files,
	}
	params := &request.Params
	if params.Meeting, err = benchMeeting(c); err != nil {
		return request, err
	}
	server := params.Meeting != nil && params.Meeting.Role == ucm.Server
	if !server || c.NArg() > 0 {
		if params.Plan, err = benchPlan(c); err != nil {
			return request, err
		}
	}
	if given := firstSet(c, flagNames(benchPlanFlags())...); server && given != "" {
		logrus.Warnf("this is a server, so its client decides on %s and the test's other options; for both sides, add --pair", given)
	}
	for _, gate := range []string{"min-bw", "max-lat"} {
		if value := c.Float64(gate); c.IsSet(gate) && (!(value > 0) || math.IsInf(value, 0) || c.NArg() == 0) {
			return request, exit.CannotRunf("--%s %g: it needs a TEST, and a number above zero", gate, value)
		}
	}
	if request.Launch.Fabric.Profile = c.String("profile"); c.IsSet("profile") {
		if err := softib.CheckProfile(c.String("profile")); err != nil {
			return request, exit.CannotRunf("--profile: %w", err)
		}
	}
	if params.Timeout, err = positiveDuration(c, "timeout"); err != nil {
		return request, err
	}
	params.CPUs, err = benchCPUs(c, params.Meeting)
	return request, cmp.Or(err, request.Gates.Fit(params.Plan.Test), files.Check())
}

// benchMeeting is nil if this command runs both sides.
func benchMeeting(c *cli.Context) (m *bench.Meeting, err error) {
	both := c.Bool("pair") || c.IsSet("hosts")
	forOne := firstSet(c, "port", "bind", "accept-timeout")
	forBoth := firstSet(c, "profile", "peer-provider", "peer-provider-lib", "peer-dat-lib")
	switch {
	case c.NArg() > 2:
		return nil, exit.CannotRunf("unexpected word %q after the test and the host", c.Args().Get(2))
	case both && c.NArg() == 2:
		return nil, exit.CannotRunf("--pair and --hosts run both sides, so there is no server %q to name", c.Args().Get(1))
	case both && forOne != "":
		return nil, exit.CannotRunf("%s is for a side that runs alone, without --pair or --hosts", forOne)
	case both:
		return nil, nil
	case forBoth != "":
		return nil, exit.CannotRunf("%s needs --pair or --hosts", forBoth)
	case c.NArg() == 2 && (c.IsSet("bind") || c.Args().Get(1) == ""):
		return nil, exit.CannotRunf("a client needs the server's name or address, and takes no --bind")
	}
	m = &bench.Meeting{Role: ucm.Server, Host: c.String("bind")}
	leastPort := 0
	if c.NArg() == 2 {
		m.Role, m.Host, m.Patience, leastPort = ucm.Client, c.Args().Get(1), clientPatience, 1
	}
	if c.IsSet("accept-timeout") {
		if m.Patience, err = positiveDuration(c, "accept-timeout"); err != nil {
			return nil, err
		}
	}
	m.Port, err = intWithin(c, "port", leastPort, maxPort)
	return m, err
}

func benchCPUs(c *cli.Context, meeting *bench.Meeting) (map[ucm.Role]int, error) {
	if !c.IsSet("cpu") {
		return nil, nil
	}
	roles, form := []ucm.Role{ucm.Server, ucm.Client}, "two cores, as SERVER,CLIENT"
	if meeting != nil {
		roles, form = []ucm.Role{meeting.Role}, "one core"
	}
	cpus, words := map[ucm.Role]int{}, strings.Split(c.String("cpu"), ",")
	for i, word := range words {
		cpu, err := strconv.Atoi(word)
		if err != nil || cpu < 0 || cpu > bench.MaxCPU || len(words) != len(roles) {
			return nil, exit.CannotRunf("--cpu %q: give %s, from 0 to %d", c.String("cpu"), form, bench.MaxCPU)
		}
		cpus[roles[i]] = cpu
	}
	return cpus, nil
}

// firstSet spells the first of the flags that was given, if any was.
func firstSet(c *cli.Context, names ...string) string {
	if i := slices.IndexFunc(names, c.IsSet); i >= 0 {
		return spelled(names[i])
	}
	return ""
}

func flagNames(flags []cli.Flag) (names []string) {
	for _, flag := range flags {
		names = append(names, flag.Names()[0])
	}
	return names
}
