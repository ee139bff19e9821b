package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/base/getopt"
)

// The keys under which an app keeps the getopt.Line that it runs, and that run's *ending.
const (
	typedKey  = "typed"
	endingKey = "ending"
)

// call is one run of a command. Its readers keep the first mistake that they find in the flags, so a
// command reads all of them, and looks at err once before it acts.
type call struct {
	*cli.Context
	// typed has the flags in the order in which they were given.
	typed  getopt.Line
	ending *ending
	err    error
}

func action(run func(*call) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		kept := c.App.Metadata
		return run(&call{Context: c, typed: kept[typedKey].(getopt.Line), ending: kept[endingKey].(*ending)})
	}
}

func (c *call) ctx() context.Context { return c.Context.Context }

// check notes an error, if it is the first.
func (c *call) check(err error) { c.err = cmp.Or(c.err, err) }

// refuse notes a mistake if wrong is true.
func (c *call) refuse(wrong bool, format string, args ...any) {
	if wrong {
		c.check(exit.CannotRunf(format, args...))
	}
}

// refuseFlags notes a mistake if one of the flags was given. The reason follows its name.
func (c *call) refuseFlags(wrong bool, reason string, names ...string) {
	if i := slices.IndexFunc(names, c.IsSet); i >= 0 {
		c.refuse(wrong, "%s %s", spelled(names[i]), reason)
	}
}

// then runs the command, unless a mistake was found.
func (c *call) then(run func(context.Context) error) error {
	if c.err != nil {
		return c.err
	}
	return run(c.ctx())
}

// within reads a number, and refuses one outside its limits.
func (c *call) within(name string, least, most int) int {
	value := c.Int(name)
	c.refuse(value < least || value > most, "%s %d: it must be from %d to %d", spelled(name), value, least, most)
	return value
}

// positive reads a duration that must be more than zero.
func (c *call) positive(name string) time.Duration {
	c.refuse(c.Duration(name) <= 0, "%s %v: it must be more than zero", spelled(name), c.Duration(name))
	return c.Duration(name)
}

// rerunKeeps are the flags that can change a case's verdict.
var rerunKeeps = []string{
	"build", "provider-lib", "dat-lib", "thorough", "timeout-scale", "known", "strict", "v", "fault", "profile",
	"ranks-per-node", "hosts", "launcher", "remote-binary", "peer-provider", "peer-provider-lib", "peer-dat-lib", "h",
	"port", "wrap", "wrap-rank", "keep-tuning",
}

// again spells a command for a shell, with those of rerunKeeps that were typed, but for one.
func (c *call) again(except string, words ...string) string {
	for _, option := range c.typed.Options {
		switch {
		case !slices.Contains(rerunKeeps, option.Name) || option.Name == except:
		case option.Value == "true":
			words = append(words, spelled(option.Name))
		default:
			words = append(words, spelled(option.Name), option.Value)
		}
	}
	return shellescape.QuoteCommand(append([]string{os.Args[0]}, words...))
}

// spelled is a flag's name as users type it.
func spelled(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}
