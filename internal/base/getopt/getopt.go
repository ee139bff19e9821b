// Package getopt rewrites a command line in getopt's spellings into the one spelling that
// urfave/cli reads correctly.
package getopt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agext/levenshtein"
	"github.com/urfave/cli/v2"
)

// Option is one flag as it was given.
type Option struct {
	// Name is the flag's first name, whichever alias was typed.
	Name  string
	Value string
}

// Line is a parsed command line.
type Line struct {
	// Options are in the order typed.
	Options  []Option
	Operands []string
}

// Arguments spells the line for urfave/cli.
func (l Line) Arguments() []string {
	var args []string
	for _, option := range l.Options {
		args = append(args, "--"+option.Name+"="+option.Value)
	}
	if len(l.Operands) > 0 {
		args = append(append(args, "--"), l.Operands...)
	}
	return args
}

// Last returns which of the named flags was typed last, or "".
func (l Line) Last(names ...string) string {
	for _, option := range slices.Backward(l.Options) {
		if slices.Contains(names, option.Name) {
			return option.Name
		}
	}
	return ""
}

// Value returns the last value that a flag was given, or "".
func (l Line) Value(name string) (value string) {
	for _, option := range l.Options {
		if option.Name == name {
			value = option.Value
		}
	}
	return value
}

// Parse reads args. Short flags may be grouped (-um) and joined to their values (-U8), and flags
// may follow operands. With commandFollows, the first operand starts a command line of its own.
// The error is the first mistake; the line holds all that could be read, also after it.
func Parse(flags []cli.Flag, args []string, commandFollows bool) (Line, error) {
	p := parser{flags: flags, rest: args}
	var first error
	for len(p.rest) > 0 {
		word := p.take()
		var err error
		switch {
		case word == "--":
			p.line.Operands, p.rest = append(p.line.Operands, p.rest...), nil
		case strings.HasPrefix(word, "--"):
			err = p.long(word[2:])
		case len(word) > 1 && word[0] == '-':
			err = p.cluster(word[1:])
		case commandFollows && first != nil && slices.Contains(p.rest, "--"):
			p.line.Operands = append(p.line.Operands, word) // It is likely the value of an unknown flag.
		case commandFollows:
			p.line.Operands, p.rest = append([]string{word}, p.rest...), nil
		default:
			p.line.Operands = append(p.line.Operands, word)
		}
		first = cmp.Or(first, err)
	}
	return p.line, first
}

type parser struct {
	flags []cli.Flag
	rest  []string
	line  Line
}

func (p *parser) take() string {
	word := p.rest[0]
	p.rest = p.rest[1:]
	return word
}

func (p *parser) long(word string) error {
	name, value, joined := strings.Cut(word, "=")
	flag := p.find(name)
	if flag == nil {
		return fmt.Errorf("unknown flag %q%s", "--"+name, Suggest(name, p.longNames(), "--"))
	}
	return p.add(flag, "--"+name, value, joined)
}

func (p *parser) cluster(word string) error {
	if name, _, _ := strings.Cut(word, "="); len(name) > 3 && p.find(name) != nil {
		_ = p.long(word) // What was meant is clear, and the mistake below comes first.
		return fmt.Errorf("%q needs two dashes: --%s", "-"+name, name)
	}
	for word != "" {
		_, size := utf8.DecodeRuneInString(word)
		name, rest := word[:size], word[size:]
		flag := p.find(name)
		if flag == nil {
			return fmt.Errorf("unknown flag %q", "-"+name)
		}
		if takesValue(flag) {
			return p.add(flag, "-"+name, rest, rest != "")
		}
		if err := p.add(flag, "-"+name, "", false); err != nil {
			return err
		}
		word = rest
	}
	return nil
}

func (p *parser) add(flag cli.Flag, typed, value string, joined bool) error {
	switch {
	case joined:
	case !takesValue(flag):
		value = "true"
	case len(p.rest) == 0:
		return fmt.Errorf("%s needs a value", typed)
	case strings.HasPrefix(p.rest[0], "--") && p.find(strings.SplitN(p.rest[0][2:], "=", 2)[0]) != nil:
		return fmt.Errorf("%s needs a value, but the flag %s follows it", typed, p.rest[0])
	default:
		value = p.take()
	}
	p.line.Options = append(p.line.Options, Option{Name: flag.Names()[0], Value: value})
	return nil
}

func (p *parser) find(name string) cli.Flag {
	for _, flag := range p.flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func (p *parser) longNames() []string {
	var names []string
	for _, flag := range p.flags {
		names = append(names, flag.Names()...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return len(name) == 1 })
}

func takesValue(flag cli.Flag) bool {
	described, ok := flag.(cli.DocGenerationFlag)
	return ok && described.TakesValue()
}

// Suggest returns "; did you mean PREFIX+NAME?" for the name nearest to word, or "" if none is near.
func Suggest(word string, names []string, prefix string) string {
	const nearEnough = 2
	best, least := "", nearEnough+1
	for _, name := range names {
		if distance := levenshtein.Distance(word, name, nil); distance < least {
			best, least = name, distance
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + prefix + best + "?"
}
