package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/base/getopt"
)

// typed is the command line, for flags whose order matters.
var typed getopt.Line

// normalize rewrites args for urfave/cli. Left alone, that drops a flag that stands before a
// command or after an operand, and runs the server for a mistyped command.
func normalize(app *cli.App, args []string) ([]string, error) {
	if len(args) > 1 && args[1] == "help" {
		return normalize(app, slices.Concat(args[:1], args[2:], []string{"--help"}))
	}
	prefix, flags, usage := args[:1], append(slices.Clone(app.Flags), cli.VersionFlag), ""
	var command *cli.Command
	if len(args) > 1 {
		command = app.Command(args[1])
	}
	if command != nil {
		prefix, flags, usage = args[:2], slices.Clone(command.Flags), command.ArgsUsage
	}
	var err error
	typed, err = getopt.Parse(append(flags, cli.HelpFlag), args[len(prefix):], strings.Contains(usage, "CMD"))
	switch {
	case len(typed.Operands) > 0 && command == nil:
		err = strayWord(app, typed.Operands[0])
	case typed.Last("help") != "":
		return slices.Concat(prefix, []string{"--help"}), nil
	case err == nil && len(typed.Operands) > 0 && usage == "":
		err = fmt.Errorf("unexpected word %q", typed.Operands[0])
	case err == nil:
		err = lostValue(flags, command != nil)
	}
	if err != nil {
		return nil, exit.CannotRunf("%w (see %s --help)", err, strings.Join(append([]string{app.Name}, prefix[1:]...), " "))
	}
	return slices.Concat(prefix, typed.Arguments()), nil
}

var (
	// mayBeEmpty are the flags whose empty value means "everything" or "nothing".
	mayBeEmpty = []string{"run", "skip", "bind"}
	// chooseTheTest are the flags of which a second must not silently replace the first.
	chooseTheTest = []string{"provider", "provider-lib", "dat-lib", "run", "skip", "hosts", "profile"}
)

// lostValue refuses a line that would pass without testing what it names: an unset shell variable
// must not select the default. Only a command refuses repeats; in the C tool's mode the last wins.
func lostValue(flags []cli.Flag, inCommand bool) error {
	given := map[string]string{}
	for _, option := range typed.Options {
		earlier, repeated := given[option.Name]
		given[option.Name] = option.Value
		switch {
		case option.Value == "" && !slices.Contains(mayBeEmpty, option.Name):
			return fmt.Errorf("%s has an empty value", spelled(option.Name))
		case inCommand && repeated && earlier != option.Value && slices.Contains(chooseTheTest, option.Name) && !repeatable(flags, option.Name):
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
