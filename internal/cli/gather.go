package cli

import (
	"cmp"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/command/check"
	"github.com/daplharness/dtestx/internal/command/gather"
)

func gatherCommand() *cli.Command {
	return &cli.Command{
		Name:  "gather",
		Usage: "put the results, versions and settings of this host in one file, for a bug report",
		Description: `Runs doctor, and then pair and check on each provider, and writes what they found to a .tar.gz.
It lists what the file includes, and sends nothing. It exits 0 once the file is written, whatever the verdicts.

Examples:
   dtestx gather                                     every usable entry of dat.conf
   dtestx gather -P ofa-v2-mlx4_0-1u -o rack.tar.gz
   dtestx gather -P soft-ucm --run '^pz/'            a quick trial, without hardware`,
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "provider", Aliases: []string{"P"},
				Usage: "test the provider `NAME`; may be repeated (default: the usable entries of dat.conf)"},
			text("run", "run only the cases whose names match `REGEX`"),
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true,
				Usage: "write to `FILE` (- for stdout; default: dtestx-DATE-TIME.tar.gz)"},
		},
		Action: action(runGather),
	}
}

func runGather(c *call) error {
	request := gather.Request{
		Providers: c.StringSlice("provider"), Cases: c.String("run"),
		Output: cmp.Or(c.String("output"), gather.DefaultOutput()),
	}
	for i, name := range request.Providers {
		c.refuse(slices.Contains(request.Providers[:i], name), "-P %s is given twice", name)
	}
	_, err := check.Select(request.Cases, "", false)
	c.check(err)
	c.check(commandLine{}.spare("gather", request.Output))
	return c.then(request.Run)
}
