package cli

import (
	"cmp"
	"os"
	"slices"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/host/hostlist"
	"github.com/daplharness/dtestx/internal/host/limit"
	"github.com/daplharness/dtestx/internal/host/setting"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/remote"
)

// hostForms ends the help of --hosts.
const hostForms = "; also node[01-02], @FILE or " + hostlist.Allocation

// launcherFlags say how to reach the hosts that --hosts names.
func launcherFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "launcher", Value: "ssh",
			Usage: "reach a host with `PREFIX`, such as srun or 'ssh -p 2222'; {host} marks where the host goes"},
		text("remote-binary", "run the dtestx at `PATH` on the hosts (default: a copy of this one)"),
		span("launch-timeout", time.Minute, "give up on a host or a rank that has not come after `DURATION`"),
	}
}

// hosts reads --hosts, and launcherFlags.
func (c *call) hosts() (names []string, launcher remote.Launcher) {
	launcher.Prefix, launcher.Binary = c.String("launcher"), c.String("remote-binary")
	launcher.Timeout = c.positive("launch-timeout")
	if !c.IsSet("hosts") {
		c.refuse(c.IsSet("launcher") || c.IsSet("remote-binary"), "--launcher and --remote-binary need --hosts")
		return nil, launcher
	}
	names, err := hostlist.Parse(c.String("hosts"))
	c.refuse(err != nil, "--hosts: %w", err)
	return names, launcher
}

var peerFlags = []string{"peer-provider", "peer-provider-lib", "peer-dat-lib"}

// hostFlags place the two sides of a test, and give the second its own provider. They go with
// libraryFlags and a flag named "provider".
func hostFlags() []cli.Flag {
	return append([]cli.Flag{
		text("hosts", "run the two sides on the hosts `A,B`"+hostForms),
		text("peer-provider", "give the second side the provider `NAME` (default: as the first)"),
		file("peer-provider-lib", "give the second side the provider build at `PATH`, or: installed"),
		file("peer-dat-lib", "give the second side the libdat2 at `PATH`, or: installed"),
	}, launcherFlags()...)
}

// dial starts an agent on each of --hosts, unless a mistake was found. Without that flag it returns
// this machine, once for each side.
func (c *call) dial(most int) remote.Hosts {
	names, launcher := c.hosts()
	if names != nil {
		c.refuse(len(names) < 2, "--hosts needs two hosts, as A,B")
		c.refuse(len(names) > most, "--hosts names %d hosts, and this command takes %d", len(names), most)
		c.refuse(!c.IsSet("provider") && !c.onVerbs(),
			"--hosts needs -P: the default provider is on the software fabric, which would prove nothing of those hosts")
	}
	if names == nil || c.err != nil {
		return here()
	}
	hosts, err := launcher.DialAll(c.ctx(), names)
	c.check(err)
	return hosts
}

func here() remote.Hosts { return remote.Hosts{nil, nil} }

// targets finds the provider of each side. There is one target if the sides do not differ, and none
// after a mistake.
func (c *call) targets(s remote.Hosts, name string) []*launch.Target {
	libraries := c.libraries()
	peerName, peerLibraries := cmp.Or(c.String("peer-provider"), name), c.replaced(libraries, "peer-")
	targets := []*launch.Target{c.resolve(s[0], name, libraries)}
	if c.IsSet("h") { // A server chooses its own libraries.
		peerLibraries = launch.Libraries{}
	}
	for _, host := range s[1:] {
		if host != nil || slices.ContainsFunc(peerFlags, c.IsSet) {
			targets = append(targets, c.resolve(host, peerName, peerLibraries))
		}
	}
	c.refuseFlags(len(s) > 2, "needs exactly two hosts", peerFlags...)
	if c.err != nil {
		return nil
	}
	c.check(launch.Compatible(targets[0], targets[len(targets)-1]))
	c.refuse(c.Bool("trace") && !targets[0].Software, "--trace needs the software fabric, and %s is not on it", name)
	return targets
}

// warned keeps two sides with one dat.conf from giving each warning twice.
var warned = map[string]bool{}

// resolve finds a provider on a host. It refuses settings that would make it fail, and warns of other bad
// ones and of repaired dat.conf lines.
func (c *call) resolve(host *remote.Host, name string, libraries launch.Libraries) (target *launch.Target) {
	limit.Raise()
	switch {
	case c.err != nil:
	case host == nil:
		target, c.err = launch.Resolve(name, libraries)
	default:
		target, c.err = host.Resolve(c.ctx(), name, libraries)
	}
	if c.err != nil {
		return nil
	}
	objections := diagnose.Settings(setting.Of(os.Environ()), target.Kind)
	if c.err = objections.Err(); c.err != nil {
		return nil
	}
	warnings := slices.Clone(target.Warnings)
	for _, finding := range objections.Minor {
		warnings = append(warnings, finding.Error())
	}
	for _, warning := range warnings {
		if !warned[warning] {
			warned[warning] = true
			logrus.Warn(warning)
		}
	}
	return target
}
