package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/exit"
	"github.com/daplharness/dtestx/internal/getopt"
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
	}
	if err != nil {
		return nil, exit.CannotRunf("%w (see %s --help)", err, strings.Join(append([]string{app.Name}, prefix[1:]...), " "))
	}
	return slices.Concat(prefix, typed.Arguments()), nil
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
