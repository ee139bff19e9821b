package cli

import (
	"context"
	"net"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/command/check"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/remote"
	"github.com/daplharness/dtestx/internal/result/report"
	"github.com/daplharness/dtestx/internal/suite"
)

// checkPort is one above the port of one-side mode.
const checkPort = 15829

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:  "check",
		Usage: "run the regression suite",
		Description: `Each case runs in fresh processes, under the ledger. A verdict of fail, crash or hang is exit 1.

Examples:
   dtestx check                                        all three providers, on the software fabric
   dtestx check --build ~/dapl --junit check.xml       every provider of a built tree
   dtestx check -P ofa-v2-mlx4_0-1u --html check.html  on hardware
   dtestx check -P ofa-v2-mlx4_0-1u --hosts a,b        between two hosts, over ssh
   dtestx check --run '^ud/' --repeat 20               look for flaky cases
   dtestx check --build ~/dapl --finding empty-cq-leak
   dtestx check -P soft-ucm --run '^pz/query$' --wrap gdb
   dtestx check --list`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringSliceFlag{Name: "provider", Aliases: []string{"P"},
				Usage: "test the provider `NAME`; may be repeated (default: every soft one)"},
			text("run", "run the cases whose names match `REGEX`"),
			text("skip", "leave out the cases whose names match `REGEX`"),
			text("finding", "say whether the known finding `ID` is still there: exit 1 if so, 0 if it is fixed"),
			toggle("list", "list the cases and their rules, and run nothing"),
			toggle("thorough", "add the long sweeps"),
			&cli.IntFlag{Name: "jobs", Aliases: []string{"j"}, Value: defaultJobs(), DefaultText: "4 a core, at most 32",
				Usage: "run `N` cases at once"},
			number("repeat", 1, "run each case `N` times, and name the flaky ones"),
			toggle("fail-fast", "stop at the first failure"),
			toggle("bisect", "exit as git bisect run expects: 125 when there is no verdict"),
			toggle("v", "print every case, and keep the output of those that pass"),
			traceFlag(), scaleFlag(), tuningFlag(),
		}, judgeFlags(), libraryFlags(), reportFlags("json", "junit", "html", "write-known"), fabricFlags(),
			wrapFlags(), hostFlags(), checkRoleFlags()),
		Action: action(runCheck),
	}
}

// defaultJobs is well above the number of cores, because many cases mostly wait on timers.
func defaultJobs() int { return min(4*runtime.NumCPU(), 32) }

func runCheck(c *call) error {
	c.checkRole()
	out := check.Output{Files: c.reports(), Verbose: c.Bool("v")}
	if c.Bool("s") {
		return c.then(c.checkServer(out).Run)
	}
	cases, err := check.Select(c.String("run"), c.String("skip"), c.Bool("thorough"))
	c.check(err)
	plan := c.checkPlan(cases)
	if c.Bool("list") {
		if plan.Hunt != nil {
			cases, _, err = plan.Hunt.Select(anyBuild())
			c.check(err)
		}
		c.refuse(out.Files.Any(), "--list runs nothing, so it writes no report")
		return c.then(func(context.Context) error { return check.List(report.Stdout, cases) })
	}
	where := c.dial(2)
	if c.IsSet("h") && c.err == nil {
		address := net.JoinHostPort(c.String("h"), strconv.Itoa(c.Int("port")))
		where[1], c.err = remote.Call(c.ctx(), address, c.Duration("launch-timeout"))
		out.Server, plan.WholeCases = where[1], true
	}
	defer where.Close()
	for _, name := range c.huntedProviders(plan.Hunt, c.checkProviders()) {
		if targets := c.targets(where, name); c.err == nil {
			c.err = plan.Add(c.ctx(), targets, c.IsSet("provider"))
		}
	}
	if c.err == nil && plan.Hunt != nil {
		c.err = plan.Narrow()
	}
	if c.err != nil {
		return out.Share(nil, c.err)
	}
	return plan.Report(c.ctx(), out)
}

func (c *call) checkPlan(cases []suite.Case) *check.Plan {
	plan := &check.Plan{
		Cases: cases, FailFast: c.Bool("fail-fast"), Judge: c.judge(),
		Settings:   suite.Settings{Seed: c.Uint64("seed"), Thorough: c.Bool("thorough"), TimeoutScale: c.timeoutScale()},
		Conditions: check.Conditions{Verbose: c.Bool("v"), Trace: c.Bool("trace"), KeepTuning: c.Bool("keep-tuning")},
		Jobs:       c.jobs(), Repeat: c.within("repeat", 1, maxRepeat),
		Rerun: func(subject *check.Subject, one suite.Case, seed uint64) string {
			words := []string{"check", "-P", subject.Name, "--run", check.Exactly(one.Name)}
			if c.IsSet("finding") { // Alone, the case would be known.
				words = append(words[:3], "--finding", c.String("finding"))
			}
			if seed != 1 {
				words = append(words, "--seed", strconv.FormatUint(seed, 10))
			}
			return c.again("", words...)
		},
	}
	wrap := c.wrap()
	plan.Hunt, plan.Conditions.Wrap = c.hunt(plan.Known), wrap
	if !c.IsSet("timeout-scale") {
		plan.Settings.TimeoutScale = wrap.Slowdown()
	}
	c.refuse(wrap.Interactive() && c.IsSet("jobs") && plan.Jobs > 1, "--jobs: a debugger needs the terminal to itself")
	if !c.IsSet("jobs") && wrap.Debugs() {
		plan.Jobs = 1
	} else if !c.IsSet("jobs") && wrap.Wrapper != nil {
		plan.Jobs = min(plan.Jobs, runtime.NumCPU())
	}
	plan.Conditions.Fabric, plan.Conditions.CallFaults = c.fabric()
	c.refuse(c.IsSet("h") && len(plan.Conditions.CallFaults) > 0,
		"--fault: a server fails no calls at its client's request")
	return plan
}

// checkProviders returns the names of the providers to test.
func (c *call) checkProviders() []string {
	names := c.StringSlice("provider")
	c.refuseFlags(len(names) != 1, "needs exactly one -P", "provider-lib", "peer-provider", "peer-provider-lib")
	for i, name := range names {
		c.refuse(slices.Contains(names[:i], name), "-P %s is given twice", name)
	}
	if len(names) > 0 {
		return names
	}
	build := c.build()
	names = launch.SoftNamesOf(build)
	c.refuse(len(names) == 0, "--build: it has no ucm, scm or cma provider, so name one of your dat.conf with -P")
	return names
}

// checkRoleFlags are for labs whose own tooling starts each side.
func checkRoleFlags() []cli.Flag {
	return []cli.Flag{
		toggle("s", "be the server: run the second side of the cases that a client selects"),
		toggle("c", "be the client of the server at -h"),
		text("h", "the server's `HOST`"),
		number("port", checkPort, "the server's TCP `PORT`"),
		text("bind", "listen on `ADDRESS` (default: all, or loopback for soft providers)"),
	}
}

// checkRole refuses what a role cannot use. The client chooses the cases, and each side its own provider.
func (c *call) checkRole() {
	server, client := c.Bool("s"), c.Bool("c") || c.IsSet("h")
	serverTakes := strings.Fields("s port bind provider build provider-lib dat-lib json junit html v bisect")
	for _, option := range c.typed.Options {
		c.refuse(server && !slices.Contains(serverTakes, option.Name),
			"%s does not go with -s: the client chooses what to run", spelled(option.Name))
	}
	c.refuseFlags(client, "does not go with -c: the server sets up its own side",
		"bind", "hosts", "peer-provider", "peer-provider-lib", "peer-dat-lib")
	c.refuseFlags(!client && !server, "needs -s or -c", "port", "bind")
	c.refuse(client && c.String("h") == "", "-c needs -h HOST")
	c.within("port", 0, maxPort)
}

func (c *call) checkServer(out check.Output) check.Server {
	server, bind := check.Server{Output: out}, "127.0.0.1"
	for _, name := range c.checkProviders() {
		server.Targets = append(server.Targets, c.targets(here(), name)...)
	}
	if c.IsSet("bind") || slices.ContainsFunc(server.Targets, func(t *launch.Target) bool { return !t.Software }) {
		bind = c.String("bind")
	}
	server.Address = net.JoinHostPort(bind, strconv.Itoa(c.Int("port")))
	return server
}
