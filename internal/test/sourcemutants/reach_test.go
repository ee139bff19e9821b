//go:build mutants

package sourcemutants

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/test/daplsource"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// footprint is what a case does to a library with no bug.
type footprint struct {
	Seconds float64
	Sites   []int
	// Failure is set if the case failed in the control run, so that it can catch nothing.
	Failure string
}

// footprints holds the footprint of each case that loads the library.
type footprints map[string]footprint

// kept returns what survey finds. This build of dtestx calls it once for each name.
func (l *lane) kept(t *testing.T, name string, survey func() footprints) footprints {
	var all footprints
	cache := filepath.Join(l.dir, name+"-"+l.suite+".json")
	if text, err := os.ReadFile(cache); err != nil || json.Unmarshal(text, &all) != nil {
		all = survey()
		text, err := json.Marshal(all)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(cache, text, 0o644))
	}
	for failed, found := range all {
		if found.Failure != "" {
			t.Errorf("%s fails on %s with no bug planted: %s\nRemove %s to try again.", failed, name, found.Failure, cache)
			delete(all, failed)
		}
	}
	return all
}

// learn fills in which cases reach each site.
func (s *subject) learn(all footprints) {
	s.seconds = map[string]float64{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		s.seconds[name] = all[name].Seconds
		for _, i := range all[name].Sites {
			s.sites[i].cases = append(s.sites[i].cases, name)
		}
	}
	for _, site := range s.sites {
		if site.Function == "" {
			site.cases = slices.Sorted(maps.Keys(s.seconds))
		}
	}
}

// control runs the suite on the unchanged build, and marks the cases that fail there.
func (s *subject) control(t *testing.T, all footprints) footprints {
	ran, cases := check(t, nil, s.flags(s.library.Path)...)
	require.Contains(t, []int{exit.Passed, exit.Failed}, ran.Status, ran)
	for _, c := range cases {
		if c.Verdict.Fails(false) {
			all[c.Case] = footprint{Failure: c.Reason}
		}
	}
	return all
}

// record runs the suite on a build with a probe at every site.
func (s *subject) record(t *testing.T) footprints {
	dir := t.TempDir()
	ran, cases := check(t, []string{"DTESTX_REACH_DIR=" + dir}, s.flags(s.buildProbed(t))...)
	// A race that a case loses here can only hide sites, and so make survivors.
	require.NotEqual(t, exit.CannotRun, ran.Status, ran)
	all := footprints{}
	for _, c := range cases {
		reached, err := os.ReadFile(filepath.Join(dir, strings.ReplaceAll(c.Case, "/", " ")))
		if os.IsNotExist(err) {
			continue
		}
		require.NoError(t, err)
		found := footprint{Seconds: c.Seconds}
		for i := range s.sites {
			if reached[i] != 0 {
				found.Sites = append(found.Sites, i)
			}
		}
		all[c.Case] = found
	}
	require.NotEmpty(t, all, "the recorder wrote nothing")
	return all
}

// buildProbed returns the path of a library in which each site marks itself. It is kept beside the unchanged one.
func (s *subject) buildProbed(t *testing.T) string {
	var edits []daplsource.Edit
	for i, site := range s.sites {
		from, to := site.Span()
		before, after := site.Probe(fmt.Sprintf("({ extern volatile char dtestx_reached[]; dtestx_reached[%d] = 1; })", i))
		edits = append(edits, daplsource.Edit{File: site.file, From: from, To: from, Text: before},
			daplsource.Edit{File: site.file, From: to, To: to, Text: after})
	}
	recorder := filepath.Join(testenv.Root(t), "internal/test/sourcemutants/testdata/recorder.c")
	kept := s.library.Path + ".probed-" + digest(t, recorder, fmt.Sprint(edits))
	if _, err := os.Stat(kept); err != nil {
		path, err := s.library.Build(t.Context(), scratch(t), edits, recorder)
		require.NoError(t, err)
		require.NoError(t, os.Rename(path, kept))
	}
	return kept
}

// suspects returns the cases that reach any of the sites, the likeliest to catch a bug there first.
//
// Cases of one area that take one path through a file tend to check the same things, so each such group
// sends its quickest case before any sends a second. Areas that the file is named for go first, and then
// the small groups, whose paths are the unusual ones.
func (s *subject) suspects(sites []*site) []string {
	paths := map[string]string{}
	for _, site := range sites {
		for _, name := range site.cases {
			paths[name], _, _ = strings.Cut(name, "/")
		}
	}
	named := map[string]bool{}
	for name, area := range paths {
		named[name] = strings.Contains(filepath.Base(sites[0].file)+"_"+sites[0].Function, "_"+area+"_")
	}
	for i, site := range s.sites {
		for _, name := range site.cases {
			if site.file == sites[0].file && paths[name] != "" {
				paths[name] += fmt.Sprint(" ", i)
			}
		}
	}
	names := slices.SortedFunc(maps.Keys(paths), func(a, b string) int { return cmp.Compare(s.seconds[a], s.seconds[b]) })
	turn, size := map[string]int{}, map[string]int{}
	for _, name := range names {
		size[paths[name]]++
		if turn[name] = size[paths[name]]; named[name] {
			turn[name] /= 8
		}
	}
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Or(turn[a]-turn[b], size[paths[a]]-size[paths[b]])
	})
	return names
}
