package cli

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/command/bench"
	"github.com/daplharness/dtestx/internal/host/hostlist"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/session"
	"github.com/daplharness/dtestx/ucm"
)

func benchCommand() *cli.Command {
	return &cli.Command{
		Name:      "bench",
		Usage:     "measure bandwidth, latency and connection rate",
		ArgsUsage: "TEST [HOST]",
		Description: `TEST is write-bw, read-bw, send-bw, atomic-bw, write-lat, read-lat, send-lat, atomic-lat, connect,
resolve or register. With no HOST this is the server, which takes every option of the test from its client
and may leave TEST out. Flags and columns follow perftest. The test goes through DAT, unless --verbs, -d, -R
or -c UC, XRC or SRD is given.

Examples:
   dtestx bench write-bw --pair -a --html sweep.html    both sides here, on the software fabric
   dtestx bench -P ofa-v2-mlx4_0-1u                     a server, and on another node its client:
   dtestx bench send-lat -P ofa-v2-mlx4_0-1u -c UD node1
   dtestx bench read-bw -P ofa-v2-mlx4_0-1u --hosts node1,node2 --count 10 --json new.json
   dtestx bench write-bw -d mlx5_0 -R -b node1          on verbs, through the RDMA connection manager
   dtestx bench send-lat --pair --overhead              what the provider adds to verbs`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "provider", Aliases: []string{"P"},
				Usage: "use the provider `NAME` (default: " + defaultProvider + "; with --pair, soft-ucm)"},
			toggle("pair", "run both sides on this machine"),
			toggle("verbs", "measure on verbs, with no DAT"),
			&cli.StringFlag{Name: "ib-dev", Aliases: []string{"d"}, DefaultText: "the first; with --pair, " + softib.Device,
				Usage: "measure on the verbs of `DEVICE`; for both sides, also SERVER,CLIENT"},
		}, benchPlanFlags(), knobFlags(), []cli.Flag{
			text("cpu", "pin this side to core `N`; for both sides, SERVER,CLIENT"),
			toggle("report_gbits", "show bandwidth in Gb/s"),
			&cli.Float64Flag{Name: "min-bw", DefaultText: "none",
				Usage: "fail if any size averages less than `RATE`, in the table's unit"},
			&cli.Float64Flag{Name: "max-lat", DefaultText: "none", Usage: "fail if any size has a median above `MICROSECONDS`"},
			span("timeout", 10*time.Second, "give up after `TIME` with no progress"),
			&cli.IntFlag{Name: "port", Aliases: []string{"p"}, Value: bench.DefaultPort,
				Usage: "meet on TCP port `N`; with 0 a server picks a free one"},
			text("bind", "as the server, listen only on `ADDRESS`"),
			&cli.DurationFlag{Name: "accept-timeout", DefaultText: "a server for ever, a client 30s",
				Usage: "wait at most `TIME` for the peer to appear"},
			profileFlag("with --pair, "),
		}, libraryFlags(), reportFlags("json", "html"), perftestFlags(), hostFlags()),
		Action: action(runBench),
	}
}

func runBench(c *call) error {
	gates := bench.Gates{MinBandwidth: c.Float64("min-bw"), MaxLatency: c.Float64("max-lat")}
	request := bench.Request{Gates: gates, Gbits: c.Bool("report_gbits")}
	params, provider := &request.Params, "soft-ucm"
	if params.Meeting = c.benchMeeting(); params.Meeting != nil {
		provider, request.Launch.Fabric.Shared = defaultProvider, true
	}
	c.refusePerftestFlags()
	params.Verbs, params.Tuning = c.onVerbs(), c.tuning()
	server := params.Meeting != nil && params.Meeting.Role == ucm.Server
	if !server || c.NArg() > 0 {
		params.Plan = c.benchPlan()
	}
	given := slices.IndexFunc(benchPlanFlags(), func(flag cli.Flag) bool { return c.IsSet(flag.Names()[0]) })
	if server && given >= 0 && c.err == nil {
		logrus.Warnf("this is a server, so its client decides on %s and the test's other options; for both sides, add --pair",
			spelled(benchPlanFlags()[given].Names()[0]))
	}
	for _, gate := range []string{"min-bw", "max-lat"} {
		value := c.Float64(gate)
		c.refuse(c.IsSet(gate) && (!(value > 0) || math.IsInf(value, 0) || c.NArg() == 0),
			"--%s %g: it needs a TEST, and a number above zero", gate, value)
	}
	request.Launch.Fabric.Profile, params.Timeout = c.profile(), c.positive("timeout")
	params.CPUs = c.benchCPUs(params.Meeting)
	c.check(gates.Fit(params.Plan.Test))
	request.Only = bench.Output(c.String("output"))
	c.check(request.Only.Fit(params.Plan.Test))
	request.Files = c.reports()
	where := c.dial(hostlist.MaxHosts)
	defer where.Close()
	if params.Verbs {
		c.aimAtDevices(&request, where)
	} else {
		c.aimAtProviders(&request, where, cmp.Or(c.String("provider"), provider))
	}
	request.Hosts = where.Names()
	c.refuse(params.Plan.Endless && len(request.Hosts) > 2,
		"--run_infinitely takes two hosts: it would stay on the first pairs")
	return c.then(request.Run)
}

// benchMeeting is nil if this command runs both sides.
func (c *call) benchMeeting() *session.Meeting {
	both, client, server := c.Bool("pair") || c.IsSet("hosts"), c.NArg() == 2, c.Args().Get(1)
	c.refuse(c.NArg() > 2, "unexpected word %q after the test and the host", c.Args().Get(2))
	c.refuse(both && client, "--pair and --hosts run both sides, so there is no server %q to name", server)
	c.refuseFlags(both, "is for a side that runs alone, without --pair or --hosts", "port", "bind", "accept-timeout")
	if both {
		return nil
	}
	c.refuseFlags(true, "needs --pair or --hosts", "profile", "peer-provider", "peer-provider-lib", "peer-dat-lib")
	c.refuse(client && (c.IsSet("bind") || server == ""),
		"a client needs the server's name or address, and takes no --bind")
	return c.meeting(client, server, clientPatience)
}

func (c *call) benchCPUs(meeting *session.Meeting) map[ucm.Role]int {
	if !c.IsSet("cpu") {
		return nil
	}
	roles, form := []ucm.Role{ucm.Server, ucm.Client}, "two cores, as SERVER,CLIENT"
	if meeting != nil {
		roles, form = []ucm.Role{meeting.Role}, "one core"
	}
	cpus, words := map[ucm.Role]int{}, strings.Split(c.String("cpu"), ",")
	for i, word := range words {
		cpu, err := strconv.Atoi(word)
		c.refuse(err != nil || cpu < 0 || cpu > bench.MaxCPU || len(words) != len(roles),
			"--cpu %q: give %s, from 0 to %d", c.String("cpu"), form, bench.MaxCPU)
		cpus[roles[i%len(roles)]] = cpu
	}
	return cpus
}
