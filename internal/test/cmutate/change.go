package cmutate

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Kind is a way to change a line.
type Kind string

// The kinds.
const (
	Delete   Kind = "delete"   // a statement
	Negate   Kind = "negate"   // a condition, or one test for equality
	Bound    Kind = "bound"    // < for <=, and so on
	Constant Kind = "constant" // a number for its neighbour, or a name for one of its family
)

// Kinds lists every Kind.
var Kinds = []Kind{Delete, Negate, Bound, Constant}

// Change puts Text in place of the bytes from From up to To, which start on Line.
type Change struct {
	Kind     Kind
	Line     int
	From, To int
	Text     string
	// Word is the one token that Text replaces. It is empty if a whole site is deleted or negated.
	Word string
}

var (
	negations = map[string]string{"==": "!=", "!=": "=="}
	bounds    = map[string]string{"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
	opposites = strings.NewReplacer("TRUE", "FALSE", "FALSE", "TRUE")
)

// Changes returns every change that the site allows.
func (s Site) Changes(constants Constants) []Change {
	var changes []Change
	from, to := s.Span()
	switch s.form {
	case statement:
		changes = append(changes, Change{Delete, s.Line(), from, to, ";", ""})
	case condition:
		var words []string
		for _, t := range s.tokens {
			words = append(words, t.text)
		}
		changes = append(changes, Change{Negate, s.Line(), from, to, "!(" + strings.Join(words, " ") + ")", ""})
	}
	for _, t := range slices.Concat(s.tokens, s.beside) {
		replace := func(kind Kind, texts ...string) {
			for _, text := range slices.DeleteFunc(texts, func(text string) bool { return text == "" }) {
				changes = append(changes, Change{kind, t.line, t.offset, t.end(), text, t.text})
			}
		}
		replace(Negate, negations[t.text])
		replace(Bound, bounds[t.text])
		replace(Constant, neighbour(t.text), constants[t.text])
	}
	return changes
}

func neighbour(word string) string {
	digits := strings.TrimRight(word, "uUlL")
	number, err := strconv.ParseUint(digits, 0, 64)
	switch {
	case err != nil:
		return ""
	case number == 1:
		return "0" + word[len(digits):]
	}
	return strconv.FormatUint(number+1, 10) + word[len(digits):]
}

// Constants holds, for each named constant, the one that takes its place.
type Constants map[string]string

var constantSyntax = regexp.MustCompile(`^(E[A-Z]{3,}|POLL[A-Z]+|[A-Z][A-Z0-9]*(_[A-Z0-9]+)+)$`)

// FindConstants pairs each constant of the sites with its opposite, or else with the one whose name
// starts most like its own.
func FindConstants(sites []Site) Constants {
	found, others := map[string]bool{}, map[string]bool{}
	for _, s := range sites {
		tokens := slices.Concat(s.tokens, s.beside)
		for i, t := range tokens {
			found[t.text] = constantSyntax.MatchString(t.text)
			others[t.text] = others[t.text] || isTypeOrMacro(tokens, i)
		}
	}
	maps.DeleteFunc(found, func(name string, constant bool) bool { return !constant || others[name] })
	names := slices.Sorted(maps.Keys(found))
	constants := Constants{}
	for i, name := range names {
		for _, near := range names[max(i-1, 0):min(i+2, len(names))] {
			if near != name && sharedStart(name, near) > sharedStart(name, constants[name]) {
				constants[name] = near
			}
		}
		if opposite := opposites.Replace(name); opposite != name && found[opposite] {
			constants[name] = opposite
		}
	}
	return constants
}

// isTypeOrMacro reports whether the name at i is called, declares something, is cast to or is measured.
func isTypeOrMacro(tokens []token, i int) bool {
	word := func(at int) string {
		if at < 0 || at >= len(tokens) {
			return ";"
		}
		return tokens[at].text
	}
	startsValue := func(at int) bool { return word(at) == "(" || (token{text: word(at)}).isName() }
	return startsValue(i+1) || word(i+1) == "*" && (i == 0 || word(i+2) == ")" || word(i+2) == "*") ||
		word(i-1) == "(" && word(i+1) == ")" && (word(i-2) == "sizeof" || startsValue(i+2))
}

func sharedStart(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
