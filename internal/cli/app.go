package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/cli/manual"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/result/report"
)

const rootDescription = `With no command, dtestx is one side of a test, as the C dtestx is, and talks to it.

Examples:
   dtestx pair -u                                   a UD test on the software fabric
   dtestx check                                     the regression suite, on every soft provider
   dtestx doctor                                    why a provider does or does not work here
   dtestx -s -P ofa-v2-mlx4_0-1u                    the server, on hardware
   dtestx -c -h node1 -P ofa-v2-mlx4_0-1u -U 8 -m   its client

Exit status: 0 passed, 1 a test failed, 2 could not run, 128+N on signal N.`

func init() {
	// -h is the host and -v is verbose, as in the C tool.
	cli.HelpFlag = toggle("help", "show this help")
	cli.VersionFlag = toggle("version", "show the versions")
	cli.VersionPrinter = func(c *cli.Context) { fmt.Fprintln(c.App.Writer, strings.TrimSpace(version.Full())) }
}

// programName is what the user typed: packages install the command as dtestx-go.
func programName() string { return filepath.Base(os.Args[0]) }

func newApp() *cli.App {
	app := &cli.App{
		Name:                      programName(),
		HelpName:                  programName(),
		Usage:                     "test uDAPL providers, with or without RDMA hardware",
		UsageText:                 fmt.Sprintf("%[1]s [-s|-c] [flags]\n%[1]s COMMAND [flags]", programName()),
		Description:               manual.Rename(rootDescription, programName()),
		Version:                   version.String(),
		Flags:                     sideFlags(),
		Writer:                    report.Stdout,
		Metadata:                  map[string]any{},
		HideHelpCommand:           true,
		Action:                    action(runSide),
		DisableSliceFlagSeparator: true,
		OnUsageError:              usageError,
		ExitErrHandler:            func(*cli.Context, error) {},
		// What a newcomer needs comes first. A command's ArgsUsage says what operands it takes: none if it
		// is empty, and another program's command line if it holds "CMD". Its Description ends with examples.
		Commands: []*cli.Command{
			manualCommand(), pairCommand(), checkCommand(), diffCommand(), doctorCommand(), simCommand(), auditCommand(),
			exploreCommand(), benchCommand(), meshCommand(), gatherCommand(),
		},
	}
	for _, command := range app.Commands {
		command.Description = manual.Rename(command.Description, programName())
		command.HideHelpCommand, command.OnUsageError = true, usageError
	}
	return app
}

// usageError rewords the flag package's complaint, which spells every flag with one dash.
func usageError(c *cli.Context, err error, _ bool) error {
	text := err.Error()
	if before, after, found := strings.Cut(text, " for flag -"); found {
		name, cause, _ := strings.Cut(after, ": ")
		cause = strings.Replace(cause, "parse error", expected(c, name), 1)
		text = fmt.Sprintf("%s for %s: %s", before, spelled(name), cause)
	}
	return exit.CannotRunf("%s", text)
}

// expected says what a flag's value must look like.
func expected(c *cli.Context, name string) string {
	for _, flag := range c.Command.Flags {
		if _, isDuration := flag.(*cli.DurationFlag); isDuration && flag.Names()[0] == name {
			return "give a duration with its unit, such as 5s or 10m"
		}
	}
	return "give a number"
}
