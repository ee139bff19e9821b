// Package manual writes the man page and the shell completions from the command line's definition.
package manual

import (
	"strings"

	"github.com/urfave/cli/v2"
)

// flag is what the documents say of one flag.
type flag struct {
	// Spellings have their dashes, as in "-P" and "--provider".
	Spellings []string
	// Value is the placeholder of its value, or "" if it takes none.
	Value   string
	Usage   string
	Default string
}

// command is a command, or with no Name the program itself.
type command struct {
	Name, Usage, Operands, Description string
	Flags                              []flag
}

// commandsOf returns the program itself, and then its visible commands.
func commandsOf(app *cli.App) []command {
	commands := []command{{Usage: app.Usage, Description: app.Description,
		Flags: flagsOf(app.VisibleFlags(), cli.VersionFlag)}}
	for _, c := range app.VisibleCommands() {
		commands = append(commands, command{c.Name, c.Usage, c.ArgsUsage, c.Description, flagsOf(c.VisibleFlags())})
	}
	return commands
}

func flagsOf(defined []cli.Flag, more ...cli.Flag) []flag {
	var flags []flag
	seen := map[string]bool{}
	for _, f := range append(append(defined, more...), cli.HelpFlag) {
		documented, ok := f.(cli.DocGenerationFlag)
		if ok && !seen[f.Names()[0]] {
			seen[f.Names()[0]] = true
			flags = append(flags, flagOf(documented))
		}
	}
	return flags
}

func flagOf(documented cli.DocGenerationFlag) flag {
	f := flag{Usage: strings.ReplaceAll(documented.GetUsage(), "`", "")}
	for _, name := range documented.Names() {
		f.Spellings = append(f.Spellings, "--"[:min(len(name), 2)]+name)
	}
	if documented.TakesValue() {
		f.Value, f.Default = "VALUE", documented.GetDefaultText()
		if parts := strings.Split(documented.GetUsage(), "`"); len(parts) > 2 {
			f.Value = parts[1]
		}
	}
	return f
}
