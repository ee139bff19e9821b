package cli

import (
	"os"
	"os/exec"

	"github.com/kballard/go-shellquote"
	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result/report"
)

func wrapFlags() []cli.Flag {
	return []cli.Flag{
		text("wrap", "start each worker under `'CMD ARGS'`, such as gdb, valgrind or 'strace -f'"),
		&cli.IntFlag{Name: "wrap-rank", DefaultText: "all, or 0 for a debugger that needs the terminal",
			Usage: "wrap only rank `N`"},
	}
}

// wrap reads wrapFlags.
func (c *call) wrap() (wrap launch.Wrap) {
	if !c.IsSet("wrap") {
		c.refuseFlags(true, "needs --wrap", "wrap-rank")
		return wrap
	}
	words, err := shellquote.Split(c.String("wrap"))
	c.refuse(err != nil, "--wrap: %w", err)
	c.refuse(len(words) == 0, "--wrap names no command")
	if len(words) > 0 && !c.IsSet("hosts") {
		_, err = exec.LookPath(words[0])
		c.refuse(err != nil, "--wrap: %w", err)
	}
	wrap = launch.Wrap{Wrapper: words, Output: report.Plain{Writer: os.Stderr}}
	if c.IsSet("wrap-rank") || wrap.Interactive() {
		wrap.Only = new(c.within("wrap-rank", 0, maxJobs))
	}
	c.refuse(wrap.Interactive() && c.IsSet("hosts"),
		"--wrap: a debugger on another host has no terminal; use gdbserver, or gdb -batch")
	return wrap
}
