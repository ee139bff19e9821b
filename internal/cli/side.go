package cli

import (
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/command/pair"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/internal/session"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// The C tool's defaults.
const (
	defaultProvider  = "ofa-v2-mlx4_0-1u"
	defaultEndpoints = 4
	defaultBytes     = 256
	defaultTimeout   = 5 * time.Second
)

// clientPatience leaves a person time to start the server second.
const clientPatience = 30 * time.Second

func sideFlags() []cli.Flag {
	return slices.Concat([]cli.Flag{
		toggle("s", "be the server (the default)"),
		toggle("c", "be the client"),
		text("h", "find the server at `HOST`; without -u or -U this makes a client"),
	}, testFlags(defaultProvider), []cli.Flag{
		toggle("q", "print the provider's attributes, and exit"),
		number("port", ucm.DefaultPort, "exchange addresses on TCP port `N`; with 0 a server picks a free one"),
		text("bind", "as the server, listen only on `ADDRESS`"),
		&cli.DurationFlag{Name: "accept-timeout", DefaultText: "a server for ever, a client --timeout or 30s",
			Usage: "wait at most `TIME` for the peer to appear"},
	})
}

func runSide(c *call) error {
	request := c.test()
	test, client := request.Params.Test, c.typed.Last("s", "c") == "c"
	client = client || c.IsSet("h") && !test.UD()
	c.refuse(c.Bool("q") && (c.IsSet("json") || c.IsSet("junit")),
		"-q runs no test, so it writes no report; `%s doctor --json` has the attributes", programName())
	c.refuse(client && c.String("h") == "" && !c.Bool("q"), "a client needs the server's name or address: -h HOST")
	c.refuseFlags(client, "is for a server, and this is a client", "bind")
	patience := clientPatience
	if c.IsSet("timeout") {
		patience = request.Params.Timeout
	}
	request.Params.Meeting = c.meeting(client, c.String("h"), patience)
	request.Params.Given = pair.Given{Endpoints: test.UD(), Multi: test.Multi, Bytes: c.IsSet("b")}
	request.Launch.Targets, request.Launch.Fabric.Shared = c.targets(here(), c.String("provider")), true
	if c.Bool("q") && c.err == nil {
		return pair.Query(c.ctx(), launch.Spec{Targets: request.Launch.Targets, Verbose: c.Bool("v")}, report.Stdout)
	}
	return c.then(request.Run)
}

// meeting reads --port, --bind and --accept-timeout. server and patience are a client's.
func (c *call) meeting(client bool, server string, patience time.Duration) *session.Meeting {
	m, leastPort := &session.Meeting{Role: ucm.Server, Host: c.String("bind")}, 0
	if client {
		m.Role, m.Host, m.Patience, leastPort = ucm.Client, server, patience, 1
	}
	if c.IsSet("accept-timeout") {
		m.Patience = c.positive("accept-timeout")
	}
	m.Port = c.within("port", leastPort, maxPort)
	return m
}

// testFlags are those that one-side mode and pair share.
func testFlags(provider string) []cli.Flag {
	return slices.Concat([]cli.Flag{
		&cli.StringFlag{Name: "provider", Aliases: []string{"P"}, Value: provider, Usage: "test the provider `NAME`"},
		toggle("u", "run the UD test, with 4 endpoints"),
		&cli.IntFlag{Name: "U", Base: 10, DefaultText: "the connected test",
			Usage: "run the UD test, with `N` endpoints (up to 1000)"},
		toggle("m", "in the UD test, give each datagram a destination endpoint of its own"),
		&cli.IntFlag{Name: "b", Value: defaultBytes, Base: 10, Usage: "use buffers of `BYTES`"},
		toggle("p", "print the provider's counters"),
		toggle("v", "log each step, and leave the provider's logging on"),
		span("timeout", defaultTimeout, "give up on any one wait after `TIME`"),
		toggle("no-audit", "run without the ledger"),
	}, judgeFlags(), libraryFlags(), reportFlags("json", "junit"))
}

// test reads testFlags, but for the provider.
func (c *call) test() pair.Request {
	test := pair.Test{Multi: c.Bool("m"), Bytes: c.Int("b")}
	switch c.typed.Last("u", "U") {
	case "u":
		test.Endpoints = defaultEndpoints
	case "U":
		test.Endpoints = c.within("U", 1, link.MaxEndpoints)
	}
	err := test.Validate()
	c.refuse(err != nil, "-b %d: %w", test.Bytes, err)
	params := pair.Params{Test: test, Cycles: 1, Counters: c.Bool("p")}
	params.Timeout, params.Verbose = c.positive("timeout"), c.Bool("v")
	spec := launch.Spec{Audit: !c.Bool("no-audit")}
	return pair.Request{Params: params, Launch: spec, Judge: c.judge(), Files: c.reports()}
}
