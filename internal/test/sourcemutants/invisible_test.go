//go:build mutants

package sourcemutants

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/cmutate"
)

// invisible is a reason that no program can see some mutants.
type invisible struct {
	Reason string
	// Dead says that the code never runs, which is checked against what the cases reach.
	Dead bool
	// Providers and Kinds narrow the entry, unless they are empty. A kind may also be number.
	Providers []string
	Kinds     []cmutate.Kind
	// At holds places. Each is a pattern of files below dapl/, and then any of: a line, FIRST-LAST, a
	// function, and NAME() for the calls of NAME. A pattern alone stands for the whole files.
	// =WORD after any of them, or alone, narrows it to the changes of that word.
	At []string
}

type invisibles []invisible

// number stands for the changes of constants that are written in digits.
const number cmutate.Kind = "number"

func (entry invisible) allows(change cmutate.Change) bool {
	digits := change.Kind == cmutate.Constant && unicode.IsDigit(rune(change.Text[0]))
	return entry.Kinds == nil || slices.Contains(entry.Kinds, change.Kind) || digits &&
		slices.Contains(entry.Kinds, number)
}

var (
	placeSyntax = regexp.MustCompile(`^[a-z_/*]+\.[ch*]( ([0-9]+(-[0-9]+)?|[A-Za-z_]\w*(\(\))?)?(=\S+)?)*$`)
	lineRange   = regexp.MustCompile(`^([0-9]+)(?:-([0-9]+))?$`)
)

func loadInvisibles(t *testing.T) invisibles {
	var all invisibles
	for _, file := range decodeAll[struct{ Invisible invisibles }](t, "invisible") {
		all = append(all, file.Invisible...)
	}
	for _, entry := range all {
		require.NotEmpty(t, entry.Reason, entry.At)
		require.Subset(t, append(cmutate.Kinds, number), entry.Kinds, entry.Reason)
		for _, place := range entry.At {
			require.Regexp(t, placeSyntax, place)
		}
	}
	return all
}

func (all invisibles) find(provider string, at *site, change cmutate.Change) *invisible {
	for i, entry := range all {
		names := func(place string) bool { // A statement is dead as a whole, however many lines it has.
			return holds(place, at, change.Line, change.Word) || entry.Dead && holds(place, at, at.Line(), "")
		}
		if (entry.Providers == nil || slices.Contains(entry.Providers, provider)) &&
			entry.allows(change) && slices.ContainsFunc(entry.At, names) {
			return &all[i]
		}
	}
	return nil
}

// reason says why no program can see the change, or is empty.
func (all invisibles) reason(provider string, at *site, change cmutate.Change) string {
	return cmp.Or(all.find(provider, at, change), &invisible{}).Reason
}

func holds(place string, at *site, line int, changed string) bool {
	words := strings.Fields(place)
	if inFile, _ := path.Match("dapl/"+words[0], at.file); !inFile {
		return false
	}
	return len(words) == 1 || slices.ContainsFunc(words[1:], func(word string) bool {
		word, only, narrowed := strings.Cut(word, "=")
		if narrowed && only != changed {
			return false
		}
		if match := lineRange.FindStringSubmatch(word); match != nil {
			first, _ := strconv.Atoi(match[1])
			last, _ := strconv.Atoi(cmp.Or(match[2], match[1]))
			return first <= line && line <= last
		}
		return word == "" || word == at.Function || word == at.Start()+"()"
	})
}
