package known

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"
)

// entry is a [[finding]] table. Its own case and signature are short for a single match, and its
// other terms are the defaults of its matches.
type entry struct {
	ID        string `toml:"id"`
	Title     string `toml:"title"`
	Reason    string `toml:"reason"`
	Reproduce string `toml:"reproduce"`
	Withdrawn bool   `toml:"withdrawn"`
	terms
	Match []terms `toml:"match"`

	file string
}

type terms struct {
	Providers    list     `toml:"providers"`
	Case         list     `toml:"case"`
	Signature    list     `toml:"signature"`
	Ceiling      *float64 `toml:"ceiling"`
	Intermittent *bool    `toml:"intermittent"`
}

// list is a string or an array of strings.
type list []string

// UnmarshalTOML implements toml.Unmarshaler.
func (l *list) UnmarshalTOML(value any) error {
	items, isArray := value.([]any)
	if !isArray {
		items = []any{value}
	}
	for _, item := range items {
		text, ok := item.(string)
		if !ok {
			return errors.New("expected a string or an array of strings")
		}
		*l = append(*l, text)
	}
	return nil
}

var slug = regexp.MustCompile(`^[a-z0-9]+([-_][a-z0-9]+)*$`)

func parse(file string, text []byte) ([]entry, error) {
	// The version comes first and alone: in a later one any other key may have another type.
	var head struct{ Version *int }
	if _, err := toml.Decode(string(text), &head); err != nil {
		return nil, explain(file, text, err)
	}
	switch {
	case head.Version == nil || *head.Version < 1:
		return nil, fmt.Errorf("%s: a known-findings file begins with the line: version = %d", file, Version)
	case *head.Version > Version:
		return nil, fmt.Errorf("%s has version %d, and this dtestx reads up to %d: use a newer dtestx",
			file, *head.Version, Version)
	}
	var document struct {
		Version int     `toml:"version"`
		Finding []entry `toml:"finding"`
	}
	meta, err := toml.Decode(string(text), &document)
	if err != nil {
		return nil, explain(file, text, err)
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return nil, fmt.Errorf("%s: unknown key %q; a [[finding]] has id, title, reason, reproduce, withdrawn and match, "+
			"and it or a match has providers, case, signature, ceiling and intermittent", file, unknown[0].String())
	}
	for i := range document.Finding {
		e := &document.Finding[i]
		e.file = file
		e.ID, e.Title, e.Reproduce = strings.TrimSpace(e.ID), oneLine(e.Title), strings.TrimSpace(e.Reproduce)
		e.Reason = trimLines(e.Reason)
		if e.ID == "" {
			return nil, fmt.Errorf("%s: finding number %d has no id", file, i+1)
		}
		if err := e.validate(); err != nil {
			return nil, err
		}
	}
	return document.Finding, nil
}

func explain(file string, text []byte, err error) error {
	syntax, ok := errors.AsType[toml.ParseError](err)
	if !ok {
		return fmt.Errorf("%s: %s", file, strings.TrimPrefix(err.Error(), "toml: "))
	}
	message := syntax.Message
	if lines := strings.Split(string(text), "\n"); syntax.Position.Line >= 1 && syntax.Position.Line <= len(lines) {
		switch line := lines[syntax.Position.Line-1]; {
		case strings.ContainsAny(line, "“”‘’"):
			message += "; the line has curly quotes, and TOML needs straight ones"
		case strings.ContainsRune(line, '\u00a0'):
			message += "; the line has a no-break space, and TOML needs a plain one"
		}
	}
	return fmt.Errorf("%s:%d: %s", file, syntax.Position.Line, message)
}

func (e entry) extends() bool { return !e.Withdrawn && e.Title == "" && e.Reason == "" }

func (e entry) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: finding %q: %w", e.file, e.ID, fmt.Errorf(format, args...))
}

func (e entry) validate() error {
	switch {
	case !slug.MatchString(e.ID):
		return e.errorf("an id is lower-case words joined by hyphens")
	case e.Withdrawn && (len(e.Match)+len(e.Case)+len(e.Signature)+len(e.Providers) > 0):
		return e.errorf("a finding is withdrawn whole; to narrow it, define it again under the same id")
	case !e.Withdrawn && (e.Title == "") != (e.Reason == ""):
		return e.errorf("it needs both a title and a reason, or neither if it extends another")
	case e.extends() && e.Reproduce != "":
		return e.errorf("reproduce belongs with the title and the reason")
	case strings.Contains(e.Reproduce, "\n"):
		return e.errorf("reproduce must be one line")
	}
	return nil
}

// matches expands the entry into one Match for each case and signature. There is at least one.
func (e entry) matches(inherited []string) ([]Match, error) {
	all := e.Match
	if len(all) == 0 || len(e.Case) > 0 && len(e.Signature) > 0 {
		all = append([]terms{{}}, all...)
	}
	var matches []Match
	for _, own := range all {
		expanded, err := own.over(e.terms).expand(inherited)
		if err != nil {
			return nil, e.errorf("%w", err)
		}
		matches = append(matches, expanded...)
	}
	return matches, nil
}

// over fills in what t leaves out.
func (t terms) over(defaults terms) terms {
	either := func(own, other list) list {
		if len(own) > 0 {
			return own
		}
		return other
	}
	return terms{
		Providers:    either(t.Providers, defaults.Providers),
		Case:         either(t.Case, defaults.Case),
		Signature:    either(t.Signature, defaults.Signature),
		Ceiling:      cmp.Or(t.Ceiling, defaults.Ceiling, new(0.0)),
		Intermittent: cmp.Or(t.Intermittent, defaults.Intermittent, new(false)),
	}
}

// maxExpansion bounds the product of a match's lists.
const maxExpansion = 1000

func (t terms) expand(inherited []string) ([]Match, error) {
	base := Match{Ceiling: *t.Ceiling, Intermittent: *t.Intermittent}
	for _, name := range t.Providers {
		key, err := parseProvider(name)
		if err != nil {
			return nil, err
		}
		base.Providers = append(base.Providers, key)
	}
	if base.Providers == nil {
		base.Providers = inherited
	}
	switch {
	case len(base.Providers) == 0:
		return nil, errors.New(`it names no providers, such as providers = ["ucm"]`)
	case len(t.Case) == 0 || len(t.Signature) == 0:
		return nil, errors.New("each match needs a case and a signature")
	case len(t.Case)*len(t.Signature) > maxExpansion:
		return nil, fmt.Errorf("one match pairs more than %d cases and signatures", maxExpansion)
	case base.Ceiling < 0 || math.IsNaN(base.Ceiling) || math.IsInf(base.Ceiling, 0):
		return nil, fmt.Errorf("the ceiling %v is not an amount", base.Ceiling)
	}
	var matches []Match
	for _, name := range t.Case {
		for _, signature := range t.Signature {
			match := base
			match.Case, match.Signature = Pattern(strings.TrimSpace(name)), Pattern(oneLine(signature))
			if err := cmp.Or(match.Case.checkCase(), match.Signature.checkSignature()); err != nil {
				return nil, err
			}
			matches = append(matches, match)
		}
	}
	return matches, nil
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "\uFFFD")), " ")
}

func trimLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " \t")
	}
	return strings.Join(lines, "\n")
}
