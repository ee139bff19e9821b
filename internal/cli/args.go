package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/base/getopt"
	"github.com/daplharness/dtestx/internal/result/report"
)

// commandLine is what the user typed.
type commandLine struct {
	// command is the command's name, if there is one.
	command []string
	getopt.Line
	// lenient is the line as it would be if the command had a flag for every report.
	lenient getopt.Line
}

// arguments spells the line in the one way that urfave/cli reads correctly.
func (l commandLine) arguments() []string {
	if l.Last("help") != "" {
		return slices.Concat(os.Args[:1], l.command, []string{"--help"})
	}
	return slices.Concat(os.Args[:1], l.command, l.Arguments())
}

// parse is the only reader of the raw arguments. Left to itself, urfave/cli drops a flag that stands
// before a command or after an operand, and runs the server for a mistyped command. Beside an error,
// the line holds what could be read.
func parse(app *cli.App, args []string) (line commandLine, err error) {
	if len(args) > 0 && args[0] == "help" {
		return parse(app, slices.Concat(args[1:], []string{"--help"}))
	}
	flags, usage := append(slices.Clone(app.Flags), cli.VersionFlag), ""
	if len(args) > 0 && app.Command(args[0]) != nil {
		command := app.Command(args[0])
		line.command, args, flags, usage = args[:1], args[1:], slices.Clone(command.Flags), command.ArgsUsage
	}
	line.Line, err = getopt.Parse(append(flags, cli.HelpFlag), args, strings.Contains(usage, "CMD"))
	line.lenient, _ = getopt.Parse(append(flags, reportFlags(report.Formats...)...), args, strings.Contains(usage, "CMD"))
	switch {
	case len(line.Operands) > 0 && line.command == nil && (err == nil || line.Operands[0] == args[0] ||
		app.Command(line.Operands[0]) != nil):
		err = strayWord(app, line.Operands[0])
	case line.Last("help") != "":
		err = nil
	case err == nil && len(line.Operands) > 0 && usage == "":
		err = fmt.Errorf("unexpected word %q", line.Operands[0])
	case err == nil:
		err = line.lostValue(flags)
	}
	if err != nil {
		err = exit.CannotRunf("%w (see %s --help)", err, strings.Join(append([]string{app.Name}, line.command...), " "))
	}
	return line, err
}

var (
	// mayBeEmpty are the flags whose empty value means "everything" or "nothing".
	mayBeEmpty = []string{"run", "skip", "bind"}
	// chooseTheTest are the flags of which a second must not silently replace the first.
	chooseTheTest = []string{
		"provider", "build", "provider-lib", "dat-lib", "run", "skip", "hosts", "profile", "finding",
		"wrap", "ib-dev",
	}
)

// lostValue refuses a line that would pass without testing what it names: an unset shell variable
// must not select the default. Only a command refuses repeats; in the C tool's mode the last wins.
func (l commandLine) lostValue(flags []cli.Flag) error {
	given := map[string]string{}
	for _, option := range l.Options {
		earlier, repeated := given[option.Name]
		given[option.Name] = option.Value
		switch {
		case option.Value == "" && !slices.Contains(mayBeEmpty, option.Name):
			return fmt.Errorf("%s has an empty value", spelled(option.Name))
		case l.command != nil && repeated && earlier != option.Value &&
			slices.Contains(chooseTheTest, option.Name) && !repeatable(flags, option.Name):
			return fmt.Errorf("%s takes one value, but has both %q and %q", spelled(option.Name), earlier, option.Value)
		}
	}
	return nil
}

func repeatable(flags []cli.Flag, name string) bool {
	return slices.ContainsFunc(flags, func(flag cli.Flag) bool {
		list, isList := flag.(*cli.StringSliceFlag)
		return isList && list.Name == name
	})
}

func strayWord(app *cli.App, word string) error {
	if app.Command(word) != nil {
		return fmt.Errorf("flags go after the command: %s %s [flags]", app.Name, word)
	}
	var names []string
	for _, command := range app.VisibleCommands() {
		names = append(names, command.Name)
	}
	return fmt.Errorf("unknown command %q%s", word, getopt.Suggest(word, names, ""))
}
