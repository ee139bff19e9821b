// Package diagnose says why a provider does not work, and what to do about it. libdat2 itself
// gives one error code for a wrong name, a wrong version, a missing library and bad parameters.
//
// Name and Library read only files, and know no more than the zero Host does.
// Open and Survey load libibverbs, and belong in a worker.
package diagnose

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agext/levenshtein"
)

// Finding is a cause of trouble with its remedy.
type Finding struct {
	// Where is the file and line, or the variable, that is at fault.
	Where string `json:"where,omitempty"`
	Cause string `json:"cause"`
	// Fix may have several lines.
	Fix string `json:"fix,omitempty"`
	// Lacks is the entry's device, if the only trouble is that this host does not have it.
	Lacks string `json:"lacks,omitempty"`
}

func (f *Finding) Error() string {
	text := Printable(f.Cause)
	if f.Where != "" {
		text = Printable(f.Where) + ": " + text
	}
	prefix := "\n  fix: "
	for line := range strings.Lines(f.Fix) {
		text += prefix + Printable(strings.TrimSuffix(line, "\n"))
		prefix = "\n       "
	}
	return text
}

// Command spells one of our commands for the user to type. Where a package has installed us as
// dtestx-go, plain dtestx is the C tool.
func Command(arguments string) string { return "`" + filepath.Base(os.Args[0]) + " " + arguments + "`" }

// Printable replaces what a terminal would obey or hide.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return utf8.RuneError
		}
		return r
	}, text)
}

// nearest returns the candidate that word is most likely a misspelling of, or "".
func nearest(word string, candidates []string) string {
	best, bestDistance := "", min(3, 1+len(word)/5)+1
	for _, candidate := range candidates {
		if candidate == word || max(len(candidate)-len(word), len(word)-len(candidate)) >= bestDistance {
			continue
		}
		if distance := levenshtein.Distance(strings.ToLower(word), strings.ToLower(candidate), nil); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// List joins the first few names, and counts the rest.
func List(names []string) string {
	const shown = 8
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
