package main

import (
	"cmp"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/remote"
)

// launcherFlags say how to reach the hosts that --hosts names.
func launcherFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "launcher", Value: "ssh", Usage: "reach a host with `PREFIX`, such as srun or 'ssh -p 2222'; {host} marks where the host goes"},
		&cli.StringFlag{Name: "remote-binary", Usage: "run the dtestx at `PATH` on the hosts (default: a copy of this one)"},
		&cli.DurationFlag{Name: "launch-timeout", Value: time.Minute, Usage: "give up on a host after `DURATION`"},
	}
}

func launcherOf(c *cli.Context) (remote.Launcher, error) {
	launcher := remote.Launcher{Prefix: c.String("launcher"), Binary: c.String("remote-binary"), Timeout: c.Duration("launch-timeout")}
	switch {
	case launcher.Timeout <= 0:
		return launcher, exit.CannotRunf("--launch-timeout must be more than 0")
	case !c.IsSet("hosts") && (c.IsSet("launcher") || c.IsSet("remote-binary")):
		return launcher, exit.CannotRunf("--launcher and --remote-binary need --hosts")
	}
	return launcher, nil
}

// hostFlags place the two sides of a test, and give the second its own provider. They go with
// libraryFlags and a flag named "provider".
func hostFlags() []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{Name: "hosts", Usage: "run the two sides on the hosts `A,B`"},
		&cli.StringFlag{Name: "peer-provider", Usage: "give the second side the provider `NAME` (default: as the first)"},
		&cli.StringFlag{Name: "peer-provider-lib", TakesFile: true, Usage: "give the second side the provider build at `PATH`, or: installed"},
		&cli.StringFlag{Name: "peer-dat-lib", TakesFile: true, Usage: "give the second side the libdat2 at `PATH`, or: installed"},
	}, launcherFlags()...)
}

// sides are the hosts of the two sides. Nil is this machine.
type sides [2]*remote.Host

// openSides reads hostFlags, and starts an agent on each host.
func openSides(c *cli.Context) (*sides, error) {
	launcher, err := launcherOf(c)
	if err != nil || !c.IsSet("hosts") {
		return &sides{}, err
	}
	names, err := remote.ParseHosts(c.String("hosts"))
	switch {
	case err != nil:
		return nil, err
	case len(names) != len(sides{}):
		return nil, exit.CannotRunf("--hosts needs two hosts, as A,B")
	case !c.IsSet("provider"):
		return nil, exit.CannotRunf("--hosts needs -P: the default provider is on the software fabric, which would prove nothing of those hosts")
	}
	var s sides
	var errs [len(s)]error
	var dials sync.WaitGroup
	for i, name := range names {
		dials.Go(func() { s[i], errs[i] = launcher.Dial(c.Context, name) })
	}
	dials.Wait()
	if err := errors.Join(errs[:]...); err != nil {
		s.Close()
		return nil, err
	}
	return &s, nil
}

// Close ends the agents.
func (s *sides) Close() {
	for _, host := range s {
		if host != nil {
			host.Close()
		}
	}
}

// targets finds the provider of each side. There is one target if the sides do not differ.
func (s *sides) targets(c *cli.Context, name string) ([]*launch.Target, error) {
	libraries, err := librariesOf(c, "", launch.Libraries{})
	if err != nil {
		return nil, err
	}
	first, err := resolveOn(c, s[0], name, libraries)
	if err != nil {
		return nil, err
	}
	peerName := cmp.Or(c.String("peer-provider"), name)
	peerLibraries, err := librariesOf(c, "peer-", libraries)
	if err != nil || s[1] == nil && peerName == name && peerLibraries == libraries {
		return []*launch.Target{first}, err
	}
	second, err := resolveOn(c, s[1], peerName, peerLibraries)
	if err != nil {
		return nil, err
	}
	return []*launch.Target{first, second}, launch.Compatible(first, second)
}

// librariesOf reads the library flags that have a prefix. Those not given are as in otherwise.
func librariesOf(c *cli.Context, prefix string, otherwise launch.Libraries) (launch.Libraries, error) {
	libraries := otherwise
	for flag, path := range map[string]*string{prefix + "provider-lib": &libraries.Provider, prefix + "dat-lib": &libraries.DAT} {
		var err error
		switch value := c.String(flag); {
		case !c.IsSet(flag):
		case value == "installed" && prefix != "":
			*path = ""
		default:
			*path, err = filepath.Abs(value)
		}
		if err != nil {
			return libraries, err
		}
	}
	return libraries, nil
}

// warned keeps two sides with one dat.conf from giving each warning twice.
var warned = map[string]bool{}

// resolveOn finds a provider on a host, and warns of repaired dat.conf lines.
func resolveOn(c *cli.Context, host *remote.Host, name string, libraries launch.Libraries) (target *launch.Target, err error) {
	if host == nil {
		target, err = launch.Resolve(name, libraries)
	} else {
		target, err = host.Resolve(c.Context, name, libraries)
	}
	if err != nil {
		return nil, err
	}
	for _, warning := range target.Warnings {
		if !warned[warning] {
			warned[warning] = true
			logrus.Warn(warning)
		}
	}
	return target, nil
}
