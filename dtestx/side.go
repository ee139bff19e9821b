package main

import (
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/pair"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/ucm"
)

const (
	// defaultProvider is the C tool's.
	defaultProvider = "ofa-v2-mlx4_0-1u"
	// clientPatience leaves a person time to start the server second.
	clientPatience = 30 * time.Second
	maxPort        = 65535
)

func init() { registerRoot(sideFlags, runSide) }

func sideFlags() []cli.Flag {
	return slices.Concat([]cli.Flag{
		&cli.BoolFlag{Name: "s", Usage: "be the server (the default)"},
		&cli.BoolFlag{Name: "c", Usage: "be the client"},
		&cli.StringFlag{Name: "h", Usage: "find the server at `HOST`; without -u or -U this makes a client"},
	}, testFlags(defaultProvider), []cli.Flag{
		&cli.BoolFlag{Name: "q", Usage: "print the provider's attributes, and exit"},
		&cli.IntFlag{Name: "port", Value: ucm.DefaultPort, Usage: "exchange addresses on TCP port `N`; with 0 a server picks a free one"},
		&cli.StringFlag{Name: "bind", Usage: "as the server, listen only on `ADDRESS`"},
		&cli.DurationFlag{Name: "accept-timeout", DefaultText: "a server for ever, a client --timeout or 30s", Usage: "wait at most `TIME` for the peer to appear"},
	})
}

func runSide(c *cli.Context) error {
	request, err := testRequest(c)
	if err != nil {
		return err
	}
	if request.Params.Meeting, err = meeting(c, request.Params); err != nil {
		return err
	}
	target, err := resolveProvider(c, c.String("provider"))
	if err != nil {
		return err
	}
	warnOfSettings()
	request.Launch.Targets, request.Launch.Fabric.Shared = []*launch.Target{target}, true
	if c.Bool("q") {
		return pair.Query(c.Context, launch.Spec{Targets: request.Launch.Targets, Verbose: c.Bool("v")}, os.Stdout)
	}
	return pair.Run(c.Context, request)
}

func meeting(c *cli.Context, params pair.Params) (*pair.Meeting, error) {
	m := &pair.Meeting{
		Role: ucm.Server, Host: c.String("bind"),
		Given: pair.Given{Endpoints: params.Test.UD(), Multi: params.Test.Multi, Bytes: c.IsSet("b")},
	}
	leastPort := 0
	if typed.Last("s", "c") == "c" || c.IsSet("h") && !params.Test.UD() {
		m.Role, m.Host, m.Patience, leastPort = ucm.Client, c.String("h"), clientPatience, 1
		if c.IsSet("timeout") {
			m.Patience = params.Timeout
		}
	}
	var err error
	switch {
	case c.Bool("q") && (c.IsSet("json") || c.IsSet("junit")):
		err = exit.CannotRunf("-q runs no test, so it writes no report; `%s doctor --json` has the attributes", programName())
	case m.Role == ucm.Client && m.Host == "" && !c.Bool("q"):
		err = exit.CannotRunf("a client needs the server's name or address: -h HOST")
	case m.Role == ucm.Client && c.IsSet("bind"):
		err = exit.CannotRunf("--bind is for a server, and this is a client")
	case c.IsSet("accept-timeout"):
		m.Patience, err = positiveDuration(c, "accept-timeout")
	}
	if err != nil {
		return nil, err
	}
	m.Port, err = intWithin(c, "port", leastPort, maxPort)
	return m, err
}
