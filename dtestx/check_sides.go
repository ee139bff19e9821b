package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/check"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/remote"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

// checkPort is one above the port of one-side mode.
const checkPort = 15829

// checkRoleFlags are for labs whose own tooling starts each side.
func checkRoleFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "s", Usage: "be the server: run the second side of the cases that a client selects"},
		&cli.BoolFlag{Name: "c", Usage: "be the client of the server at -h"},
		&cli.StringFlag{Name: "h", Usage: "the server's `HOST`"},
		&cli.IntFlag{Name: "port", Value: checkPort, Usage: "the server's TCP `PORT`"},
		&cli.StringFlag{Name: "bind", Usage: "listen on `ADDRESS` (default: all, or loopback for soft providers)"},
	}
}

// What each role accepts, or does not. The client chooses the cases, and each side its own provider.
var (
	checkServerTakes  = []string{"s", "port", "bind", "provider", "provider-lib", "dat-lib", "json", "junit", "html", "v", "bisect"}
	checkClientRefuse = []string{"bind", "hosts", "peer-provider", "peer-provider-lib", "peer-dat-lib"}
)

func checkRole(c *cli.Context) error {
	client := c.Bool("c") || c.IsSet("h")
	for _, option := range typed.Options {
		switch {
		case c.Bool("s") && !slices.Contains(checkServerTakes, option.Name):
			return exit.CannotRunf("%s does not go with -s: the client chooses what to run", spelled(option.Name))
		case client && slices.Contains(checkClientRefuse, option.Name):
			return exit.CannotRunf("%s does not go with -c: the server sets up its own side", spelled(option.Name))
		case !client && !c.Bool("s") && (option.Name == "port" || option.Name == "bind"):
			return exit.CannotRunf("%s needs -s or -c", spelled(option.Name))
		}
	}
	if client && c.String("h") == "" {
		return exit.CannotRunf("-c needs -h HOST")
	}
	_, err := intWithin(c, "port", 0, math.MaxUint16)
	return err
}

// callCheckServer is openSides for a client, whose second side is the server's.
func callCheckServer(c *cli.Context) (*sides, error) {
	launcher, err := launcherOf(c)
	if err != nil {
		return nil, err
	}
	server, err := remote.Call(c.Context, net.JoinHostPort(c.String("h"), strconv.Itoa(c.Int("port"))), launcher.Timeout)
	return &sides{nil, server}, err
}

// clientTargets is sides.targets for a client.
func clientTargets(c *cli.Context, server *remote.Host, name string) ([]*launch.Target, error) {
	own, err := resolveProvider(c, name)
	if err != nil {
		return nil, err
	}
	peer, err := server.Resolve(c.Context, name, launch.Libraries{})
	if err != nil {
		return nil, err
	}
	return []*launch.Target{own, peer}, launch.Compatible(own, peer)
}

func runCheckServer(c *cli.Context, files report.Files) error {
	names, err := checkProviders(c)
	if err != nil {
		return err
	}
	server := remote.Server{Admit: check.Admit}
	bind := "127.0.0.1"
	for _, name := range names {
		target, err := resolveProvider(c, name)
		if err != nil {
			return err
		}
		server.Targets = append(server.Targets, target)
		if !target.Software {
			bind = ""
		}
	}
	if c.IsSet("bind") {
		bind = c.String("bind")
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(bind, strconv.Itoa(c.Int("port"))))
	if err != nil {
		return fmt.Errorf("cannot wait for a client: %w", err)
	}
	defer func() { _ = listener.Close() }()
	fmt.Fprintln(textOutput(files), "Server waiting for a check client on", listener.Addr())
	verdict, err := server.Serve(c.Context, listener)
	if err != nil {
		return err
	}
	return adoptVerdict(c, files, verdict)
}

// adoptVerdict reports the client's run as the server's own.
func adoptVerdict(c *cli.Context, files report.Files, verdict remote.Verdict) error {
	var stopped error
	if verdict.Error != "" {
		stopped = exit.CannotRunf("the client stopped: %s", verdict.Error)
	}
	run := verdict.Run
	if run == nil || slices.ContainsFunc(run.Results, func(r result.Case) bool { return !r.Verdict.Valid() }) {
		return cmp.Or(stopped, exit.CannotRunf("the client sent no usable results"))
	}
	terminal := report.NewTerminal(textOutput(files), c.Bool("v"))
	terminal.Begin(run, len(run.Results), io.Discard)
	for _, finished := range run.Results {
		terminal.Add(finished)
	}
	terminal.End(run)
	if err := errors.Join(stopped, files.Write(run)); err != nil {
		return err
	}
	return check.Verdict(run.Results, run.Strict)
}
