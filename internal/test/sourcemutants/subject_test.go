//go:build mutants

package sourcemutants

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/test/cmutate"
	"github.com/daplharness/dtestx/internal/test/daplsource"
)

// The logging, which no mutant touches: statements that start with one of these words, and one file.
var logCalls = regexp.MustCompile(`^(dapl_log|dapl_dbg_log|dapl_os_printf|DAPL_CNTR.*)$`)

// emptyMacros are those of the logCalls that make no code in Debian's build.
var emptyMacros = regexp.MustCompile(`^(dapl_dbg_log|DAPL_CNTR.*)$`)

const logFile = "dapl/common/dapl_debug.c"

// registry stands for libdat2 where a provider is named. It is checked with ucm behind it.
const registry = "dat"

// site is a statement or condition of a library.
type site struct {
	cmutate.Site
	file string
	// logs says that it only serves the log. It counts in the coverage, but is never changed.
	logs bool
	// next is the site that directly follows in the same block, if one does.
	next *site
	// cases are those that reach it.
	cases []string
}

// subject is a library in which bugs are planted.
type subject struct {
	name    string
	library *daplsource.Library
	sites   []*site
	// thorough makes check run its long sweeps too.
	thorough bool
	// seconds is how long each case takes with no bug. Those that are skipped at once are left out.
	seconds map[string]float64
}

// build returns a subject that knows nothing yet of its sites.
func (l *lane) build(t *testing.T, name string) *subject {
	soname := datconf.LibraryOf(harness.Kind(name))
	if name == registry {
		soname = daplsource.DAT
	}
	require.NotEmpty(t, soname, "%q is none of ucm, scm, cma and %s", name, registry)
	library, err := l.tree.Library(t.Context(), soname)
	require.NoError(t, err)
	return &subject{name: name, library: library}
}

// parsed returns a subject that knows its sites, but not what reaches them.
func (l *lane) parsed(t *testing.T, name string) *subject {
	s := l.build(t, name)
	texts, err := s.library.Compiled(t.Context())
	require.NoError(t, err)
	for _, file := range slices.Sorted(maps.Keys(texts)) {
		s.sites = append(s.sites, sitesOf(file, texts[file])...)
	}
	return s
}

func sitesOf(file string, text []byte) []*site {
	mutable := map[int]bool{}
	for _, found := range cmutate.Sites(text, logCalls) {
		from, _ := found.Span()
		mutable[from] = file != logFile
	}
	var sites []*site
	var last *site
	for _, found := range cmutate.Sites(text, emptyMacros) {
		from, _ := found.Span()
		at := &site{Site: found, file: file, logs: !mutable[from]}
		if last != nil {
			if _, end := last.Span(); end <= from && len(bytes.TrimSpace(text[end:from])) == 0 {
				last.next = at
			}
		}
		sites, last = append(sites, at), at
	}
	return sites
}

// newSubject builds a library, and learns from the unchanged build what the suite reaches.
func (l *lane) newSubject(t *testing.T, name string) *subject {
	s := l.parsed(t, name)
	s.learn(l.kept(t, name, func() footprints {
		fmt.Printf("%s: a run that records what each case reaches, and then the control run\n", s.name)
		return s.control(t, s.record(t))
	}))
	s.sites = slices.DeleteFunc(s.sites, func(at *site) bool { return at.logs })
	return s
}

// flags select the subject for check, with the library at path in place of the installed one.
func (s *subject) flags(path string) []string {
	flags := []string{"-P", "soft-" + s.name, "--provider-lib", path}
	if s.name == registry {
		flags = []string{"-P", "soft-ucm", "--dat-lib", path}
	}
	if s.thorough {
		flags = append(flags, "--thorough")
	}
	return flags
}
