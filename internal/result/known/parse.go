package known

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/daplharness/dtestx/internal/base/lazy"
	"github.com/daplharness/dtestx/internal/result"
)

// contents are those of one file.
type contents struct {
	Finding []entry
	Offer   []offerTable
}

// entry is a [[finding]] table. Its own case and signature are short for a single match, and its
// other terms are the defaults of its matches.
type entry struct {
	ID        string       `toml:"id"`
	Title     string       `toml:"title"`
	Reason    string       `toml:"reason"`
	Reproduce string       `toml:"reproduce"`
	Class     result.Class `toml:"class"`
	Withdrawn bool         `toml:"withdrawn"`
	Retired   bool         `toml:"retired"`
	terms
	Match []terms `toml:"match"`

	// place is its file and line.
	place   string
	version int
}

// list is a string or an array of strings.
type list []string

// UnmarshalTOML implements toml.Unmarshaler.
func (l *list) UnmarshalTOML(value any) error {
	items, isArray := value.([]any)
	if !isArray {
		items = []any{value}
	}
	if len(items) > maxList {
		return fmt.Errorf("a list may have %d items, and this has %d", maxList, len(items))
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

var slug = lazy.Regexp(`^[a-z0-9]+([-_][a-z0-9]+)*$`)

func parse(file string, text []byte) (*contents, error) {
	where, err := outlineOf(file, string(text))
	if err != nil {
		return nil, err
	}
	// The version comes first and alone: in a later one any other key may have another type.
	var whole toml.Primitive
	meta, err := toml.Decode(string(text), &whole)
	if err != nil {
		return nil, explain(file, text, err)
	}
	var head struct{ Version *int }
	if err := meta.PrimitiveDecode(whole, &head); err != nil {
		return nil, explain(file, text, err)
	}
	switch {
	case head.Version == nil || *head.Version < 1:
		return nil, fmt.Errorf("%s: a known-findings file begins with the line: version = %d", file, Version)
	case *head.Version > Version:
		return nil, fmt.Errorf("%s has version %d, and this dtestx reads up to %d: use a newer dtestx",
			file, *head.Version, Version)
	}
	var tables struct{ Finding, Offer []toml.Primitive }
	if err := meta.PrimitiveDecode(whole, &tables); err != nil {
		return nil, explain(file, text, err)
	}
	if count := len(tables.Finding); count > maxFindings {
		return nil, fmt.Errorf("%s: it has more than %d findings", where.ofTable("finding", maxFindings, count), maxFindings)
	}
	var document contents
	if document.Finding, err = decodeEach[entry](&meta, where, "finding", tables.Finding); err != nil {
		return nil, err
	}
	if document.Offer, err = decodeEach[offerTable](&meta, where, "offer", tables.Offer); err != nil {
		return nil, err
	}
	if err := checkKeys(meta, where, *head.Version); err != nil {
		return nil, err
	}
	return &document, document.settle(where, *head.Version)
}

// parsersPlace is how the parser begins an error in a value. Its line is that of the last table with the key.
var parsersPlace = lazy.Regexp(`^toml: (line \d+ )?\(last key "(\w+\.)*([^"]*)"\)`)

func decodeEach[T any](meta *toml.MetaData, where outline, name string, tables []toml.Primitive) ([]T, error) {
	decoded := make([]T, len(tables))
	for i, table := range tables {
		if err := meta.PrimitiveDecode(table, &decoded[i]); err != nil {
			return nil, fmt.Errorf("%s: %s number %d: %.300s", where.ofTable(name, i, len(tables)), name, i+1,
				parsersPlace().ReplaceAllString(err.Error(), "$3"))
		}
	}
	return decoded, nil
}

// settle tidies the tables, and refuses those that make no sense by themselves.
func (c *contents) settle(where outline, version int) error {
	var total expansion
	for i := range c.Finding {
		e := &c.Finding[i]
		e.place, e.version = where.ofTable("finding", i, len(c.Finding)), version
		e.ID, e.Title, e.Reproduce = strings.TrimSpace(e.ID), oneLine(e.Title), strings.TrimSpace(e.Reproduce)
		e.Reason = trimLines(e.Reason)
		if e.ID == "" {
			return fmt.Errorf("%s: finding number %d has no id", e.place, i+1)
		}
		if err := cmp.Or(e.validate(), total.add(e)); err != nil {
			return err
		}
	}
	for i := range c.Offer {
		if err := c.Offer[i].settle(); err != nil {
			return fmt.Errorf("%s: offer number %d: %w", where.ofTable("offer", i, len(c.Offer)), i+1, err)
		}
	}
	return nil
}

// sinceVersion2 are the keys that version 1 lacks.
var sinceVersion2 = []string{"class", "retired", "everywhere", "rate", "offer", "build", "hardware"}

func checkKeys(meta toml.MetaData, where outline, version int) error {
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		key := unknown[0]
		return fmt.Errorf("%s: unknown key %.100q; a [[finding]] has id, title, reason, class, reproduce, withdrawn, "+
			"retired and match, and it or a match has providers, build, case, everywhere, signature, ceiling, intermittent "+
			"and rate; an [[offer]] has providers, has, lacks, as_the_device and at_least",
			where.ofKey(key[len(key)-1]), key.String())
	}
	for _, key := range meta.Keys() {
		if name := key[len(key)-1]; version < 2 && slices.Contains(sinceVersion2, name) {
			return fmt.Errorf("%s: the key %q needs version = 2, in which each signature must be given whole",
				where.ofKey(name), key.String())
		}
	}
	return nil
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

func (e entry) extends() bool { return !e.Withdrawn && !e.Retired && e.Title == "" && e.Reason == "" }

func (e entry) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: finding %.100q: %w", e.place, e.ID, fmt.Errorf(format, args...))
}

func (e entry) validate() error {
	switch {
	case !slug().MatchString(e.ID):
		return e.errorf("an id is lower-case words joined by hyphens")
	case e.Withdrawn && (len(e.Match)+len(e.Case)+len(e.Signature)+len(e.Providers) > 0):
		return e.errorf("a finding is withdrawn whole; to narrow it, define it again under the same id")
	case e.Class != "" && !slices.Contains(result.Classes, e.Class):
		return e.errorf("the class %q is none of %q", e.Class, result.Classes)
	case e.Retired && (e.Withdrawn || len(e.Match)+len(e.Case)+len(e.Signature) > 0):
		return e.errorf("a retired finding has no matches, and is not withdrawn")
	case e.Retired && (e.Reason == "" || len(e.Providers) == 0):
		return e.errorf("a retired finding needs a reason, and the providers that it had, for files that extend it")
	case !e.Withdrawn && !e.Retired && (e.Title == "") != (e.Reason == ""):
		return e.errorf("it needs both a title and a reason, or neither if it extends another")
	case e.extends() && e.Reproduce != "":
		return e.errorf("reproduce belongs with the title and the reason")
	case strings.Contains(e.Reproduce, "\n"):
		return e.errorf("reproduce must be one line")
	}
	return nil
}

// define makes the finding of an entry that neither extends nor withdraws one.
func (e entry) define() (finding *Finding, err error) {
	finding = &Finding{
		ID: e.ID, Title: cmp.Or(e.Title, "A retired finding"), Class: e.Class, Reason: e.Reason,
		Reproduce: e.Reproduce, Retired: e.Retired,
	}
	if e.Retired {
		if finding.inherited, err = parseProviders(e.Providers); err != nil {
			return nil, e.errorf("%w", err)
		}
		return finding, nil
	}
	if finding.Matches, err = e.matches(nil); err != nil {
		return nil, err
	}
	finding.inherited = finding.Matches[0].Providers
	return finding, nil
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
