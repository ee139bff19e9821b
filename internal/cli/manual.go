package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/cli/manual"
	"github.com/daplharness/dtestx/internal/host/version"
)

func manualCommand() *cli.Command {
	return &cli.Command{
		Name:      "manual",
		Hidden:    true,
		Usage:     "print the man page, or a shell's completion",
		ArgsUsage: "man|bash|zsh",
		Description: `Examples:
   dtestx manual man | man -l -
   source <(dtestx manual bash)`,
		Flags: []cli.Flag{&cli.StringFlag{Name: "name", Value: programName(),
			Usage: "the `NAME` under which the command is installed"}},
		Action: func(c *cli.Context) error {
			app, name := newApp(), c.String("name")
			text, known := map[string]string{
				"man":  manual.Man(app, name, version.String()),
				"bash": manual.Bash(app, name),
				"zsh":  manual.Zsh(app, name),
			}[c.Args().First()]
			if !known || c.NArg() != 1 {
				return exit.CannotRunf("name one of man, bash and zsh")
			}
			_, err := fmt.Fprint(c.App.Writer, text)
			return err
		},
	}
}
