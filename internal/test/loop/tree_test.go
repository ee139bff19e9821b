//go:build mutants

package loop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/daplsource"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// tree is the folder of a copy of the source.
type tree string

func source(t *testing.T) *daplsource.Tree {
	opened, err := daplsource.Open(t.Context(), filepath.Join(testenv.Root(t), ".cache", "dapl"))
	require.NoError(t, err)
	return opened
}

func newTree(t *testing.T) tree {
	dir := t.TempDir()
	require.NoError(t, source(t).Copy(t.Context(), dir))
	return tree(dir)
}

// shell runs a line in the tree, with dtestx on the PATH.
func (d tree) shell(t *testing.T, line string) testenv.Ran {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", line) // A build may outlast testenv.Command's limit.
	path := filepath.Dir(testenv.Binary(t)) + ":" + os.Getenv("PATH")
	cmd.Dir, cmd.Env = string(d), append(os.Environ(), "PATH="+path, "MAKEFLAGS=")
	return testenv.Run(t, cmd)
}

func (d tree) must(t *testing.T, format string, args ...any) {
	t.Helper()
	ran := d.shell(t, fmt.Sprintf(format, args...))
	require.Zero(t, ran.Status, "%s", ran)
}

// make builds libdat2 and the providers, such as daploucm.
func (d tree) make(t *testing.T, providers ...string) tree {
	targets := []string{"dat/udat/libdat2.la"}
	for _, provider := range providers {
		targets = append(targets, "dapl/udapl/lib"+provider+".la")
	}
	require.NoError(t, daplsource.Make(t.Context(), string(d), targets...))
	return d
}

func (d tree) configure(t *testing.T, options, flags string) tree {
	d.must(t, "./configure --disable-static %s CFLAGS='-g -O0 -fcommon %s'", options, flags)
	return d
}

// edit changes a file until the test ends.
func (d tree) edit(t *testing.T, file string, change func(string) string) {
	path := filepath.Join(string(d), file)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NotEqual(t, string(text), change(string(text)))
	require.NoError(t, os.WriteFile(path, []byte(change(string(text))), 0o644))
	t.Cleanup(func() { require.NoError(t, os.WriteFile(path, text, 0o644)) })
}

// plant puts code at the start of a line.
func (d tree) plant(t *testing.T, file string, line int, code string) {
	d.edit(t, file, func(text string) string {
		lines := slices.Collect(strings.Lines(text))
		lines[line-1] = code + lines[line-1]
		return strings.Join(lines, "")
	})
}

// check returns the results of a run that must end with that status.
func (d tree) check(t *testing.T, status int, args ...string) *result.Run[result.Case] {
	t.Helper()
	path := filepath.Join(t.TempDir(), "check.json")
	args = append([]string{"check", "--build", string(d), "--json", path, "--timeout-scale", "3"}, args...)
	ran := testenv.Run(t, exec.CommandContext(t.Context(), testenv.Binary(t), args...))
	require.Equal(t, status, ran.Status, "%s", ran)
	file, err := result.Open(path)
	require.NoError(t, err)
	run, err := result.DecodeCases(file)
	require.NoError(t, err)
	return run
}

// failure returns the first new failure of a run of the cases that match.
func (d tree) failure(t *testing.T, cases string) result.Failure {
	t.Helper()
	for _, c := range d.check(t, 1, "--run", cases).Results {
		if at := slices.IndexFunc(c.Failures, func(f result.Failure) bool { return f.Finding == "" }); at >= 0 {
			return c.Failures[at]
		}
	}
	require.FailNow(t, "no failure")
	return result.Failure{}
}

// A place that runs once for each zone, and a case that makes one.
const (
	zoneFile, zoneLine = "dapl/common/dapl_pz_create.c", 80
	zonePlace          = "/" + zoneFile + ":80"
	zoneCase           = "^pz/query$"
)
