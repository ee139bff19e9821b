package known

import (
	"errors"
	"fmt"
	"strings"

	"github.com/daplharness/dtestx/internal/base/lazy"
	"github.com/daplharness/dtestx/internal/result"
)

// separator divides a signature into its parts: the step, what was checked, the actual value.
const separator = ": "

const (
	// valueMark comes before the actual value that a check adds to a signature.
	valueMark = separator + "got "
	// anyStep begins a pattern that holds everywhere, whatever the step, and if there is none.
	anyStep = "*" + separator
)

// Pattern is text in which * stands for any run of characters within one part of a signature,
// and \* for a star.
type Pattern string

// exactly is the pattern that matches only text.
func exactly(text string) Pattern { return Pattern(strings.ReplaceAll(text, "*", `\*`)) }

// Matches reports whether the pattern matches the whole of text.
func (p Pattern) Matches(text string) bool {
	head, _, starred := strings.Cut(string(p), "*")
	if !starred || !strings.HasPrefix(text, strings.TrimSuffix(head, `\`)) {
		return string(p) == text
	}
	patterns, parts := strings.Split(string(p), separator), strings.Split(text, separator)
	if len(patterns) != len(parts) {
		return false
	}
	for i, part := range parts {
		if !matchPart(Pattern(patterns[i]).literals(), part) {
			return false
		}
	}
	return true
}

// signs reports whether a failure's signature is that of the match, with or without the size of its blocks.
func (m Match) signs(failure result.Failure) bool {
	return m.fits(failure.Signature) || failure.Block != 0 && m.fits(failure.Sized())
}

func (m Match) fits(signature string) bool {
	signature = oneLine(signature)
	if rest, stepless := strings.CutPrefix(string(m.Signature), anyStep); stepless && m.Everywhere() {
		return strings.HasSuffix(separator+signature, separator+Pattern(rest).literals()[0])
	}
	for !m.Signature.Matches(signature) {
		value := strings.LastIndex(signature, valueMark)
		if !m.valueless || value < 0 {
			return false
		}
		signature = signature[:value]
	}
	return true
}

func matchPart(literals []string, text string) bool {
	last := len(literals) - 1
	if last == 0 {
		return text == literals[0]
	}
	text, ok := strings.CutPrefix(text, literals[0])
	for i := 1; ok && i < last; i++ {
		_, text, ok = strings.Cut(text, literals[i])
	}
	return ok && strings.HasSuffix(text, literals[last])
}

// literals returns the text before, between and after the wildcards.
func (p Pattern) literals() []string {
	var literals []string
	for _, piece := range strings.Split(string(p), "*") {
		if n := len(literals) - 1; n >= 0 && strings.HasSuffix(literals[n], `\`) {
			literals[n] = strings.TrimSuffix(literals[n], `\`) + "*" + piece
			continue
		}
		literals = append(literals, piece)
	}
	return literals
}

func (p Pattern) wild() bool { return len(p.literals()) > 1 }

var (
	behaviour = lazy.Regexp(`^[^/]+/[^/]{3}`)
	word      = lazy.Regexp(`[A-Za-z]{2}`)
	pointer   = lazy.Regexp(`\b0x(7f|5[56])[0-9a-f]{10}\b`)
)

// checkCase allows a wildcard only for the members of a sweep.
func (p Pattern) checkCase() error {
	switch {
	case p == "":
		return errors.New("a case is empty")
	case p.wild() && !behaviour().MatchString(p.literals()[0]):
		return fmt.Errorf("the case %q is too wide: spell out the area and the start of the behaviour before any *", p)
	}
	return nil
}

// checkSignature refuses a pattern that would pass for failures of any kind.
func (p Pattern) checkSignature() error {
	switch {
	case p == "":
		return errors.New("a signature is empty")
	case pointer().MatchString(string(p)):
		return fmt.Errorf("the signature %q holds an address, which changes from run to run: put * in its place", p)
	case !p.wild():
		return nil
	}
	parts := strings.Split(string(p), separator)
	named := 0
	for _, part := range parts {
		if hasWholeWord(part) {
			named++
		}
	}
	if named < 2 {
		return fmt.Errorf(`the signature %q is too wide: spell out a whole word in two of its parts, `+
			`as in "step: what: *"`, p)
	}
	if !hasWholeWord(parts[0]) && Pattern(parts[len(parts)-1]).wild() {
		return fmt.Errorf("the signature %q is too wide: if it matches any step, its last part must be exact", p)
	}
	return nil
}

// checkEverywhere allows a wildcard only in place of the step.
func (p Pattern) checkEverywhere() error {
	rest := Pattern(strings.TrimPrefix(string(p), anyStep))
	if rest.wild() || len(strings.Fields(string(rest))) < 2 {
		return fmt.Errorf("the signature %q is too wide to hold everywhere: "+
			"it needs two words or more, and only its step may be *", p)
	}
	return rest.checkSignature()
}

func hasWholeWord(part string) bool {
	for _, field := range strings.Fields(part) {
		if word().MatchString(field) && !Pattern(field).wild() {
			return true
		}
	}
	return false
}
