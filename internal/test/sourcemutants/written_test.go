//go:build mutants

package sourcemutants

import (
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/daplharness/dtestx/internal/test/daplsource"
)

var bugNames = flag.String("bugs", "", "try only the written bugs whose names match this regular expression")

// bug is an entry of testdata/bugs.
type bug struct {
	// In is the library: ucm, scm, cma or dat.
	In   string
	What string
	// Edits are as daplsource.Tree.ParseEdit reads them.
	Edits []string
}

// TestWritten requires each bug of testdata/bugs to be caught.
func TestWritten(t *testing.T) {
	l, bugs := openLane(t), map[string]bug{}
	wanted, err := regexp.Compile(*bugNames)
	require.NoError(t, err)
	for _, file := range decodeAll[map[string]bug](t, "bugs") {
		for name, b := range file {
			require.NotContains(t, bugs, name, "two bugs have one name")
			require.Contains(t, []string{"ucm", "scm", "cma", registry}, b.In, name)
			bugs[name] = b
		}
	}
	maps.DeleteFunc(bugs, func(name string, b bug) bool { return !wanted.MatchString(name) || !chosen(b.In) })
	require.NotEmpty(t, bugs, "no bug is selected")
	subjects := map[string]*subject{}
	for _, b := range bugs {
		if subjects[b.In] == nil {
			subjects[b.In] = l.newSubject(t, b.In)
		}
	}
	var total score
	var hunts errgroup.Group
	hunts.SetLimit(*atOnce)
	for _, name := range slices.Sorted(maps.Keys(bugs)) {
		b, s := bugs[name], subjects[bugs[name].In]
		edits := l.parse(t, name, b.Edits)
		try, err := l.plant(t, s, edits, func() []string { return s.suspects(s.touched(l, edits)) })
		if !assert.NoError(t, err, name) {
			continue
		}
		hunts.Go(func() error {
			outcome := try()
			l.mu.Lock()
			defer l.mu.Unlock()
			total.add(t, b.In+" "+name, outcome, "")
			return nil
		})
	}
	_ = hunts.Wait()
	fmt.Printf("written bugs: %d caught, %d missed\n", total.caught, total.missed)
	assert.Zero(t, total.missed)
}

func (l *lane) parse(t *testing.T, bug string, specs []string) []daplsource.Edit {
	var edits []daplsource.Edit
	for _, spec := range specs {
		edit, err := l.tree.ParseEdit(spec)
		require.NoError(t, err, bug)
		edits = append(edits, edit)
	}
	return edits
}

// touched returns the sites that the edits replace or precede. For an edit that is at none, such as that of a
// macro, it is every site.
func (s *subject) touched(l *lane, edits []daplsource.Edit) []*site {
	var sites []*site
	for _, edit := range edits {
		text, _ := l.tree.Read(edit.File)
		rest, _, _ := strings.Cut(string(text[max(edit.From, edit.To-1):]), "\n")
		end := max(edit.From, edit.To-1) + len(rest)
		at := slices.DeleteFunc(slices.Clone(s.sites), func(site *site) bool {
			from, to := site.Span()
			return site.file != edit.File || to <= edit.From || from > end
		})
		if len(at) == 0 {
			return s.sites
		}
		sites = append(sites, at...)
	}
	return sites
}
