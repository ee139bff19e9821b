//go:build reference

package reference

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/daplsource"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

var (
	dest       = flag.String("dest", "", "the folder of the reference build (default: .cache/reference)")
	casesFlag  = flag.String("cases", "", "run only the cases that match, in place of all of check --thorough")
	exploreFor = flag.String("explore", "30s", "how long to explore each provider")
	scale      = flag.String("scale", "1", "the --timeout-scale")
)

var softProviders = []string{"soft-ucm", "soft-scm", "soft-cma"}

// lane is the reference build, and what the tests share.
type lane struct {
	*Series
	dir string
	// withdrawn is a file of known findings that excuses nothing which has a repair, not even in passing.
	withdrawn string
}

func cacheDir(t *testing.T, name string) string {
	return filepath.Join(testenv.Root(t), ".cache", name)
}

func openSeries(t *testing.T) *Series {
	tree, err := daplsource.Open(t.Context(), cacheDir(t, "dapl"))
	require.NoError(t, err)
	series, err := ourRepairs(t).On(tree)
	require.NoError(t, err)
	return series
}

func openLane(t *testing.T) *lane {
	l := &lane{Series: openSeries(t), dir: *dest}
	if l.dir == "" {
		l.dir = cacheDir(t, "reference")
	}
	require.NoError(t, l.Build(t.Context(), l.dir))
	l.withdrawn = withdraw(t, l.repairs)
	return l
}

func withdraw(t *testing.T, repairs Repairs) string {
	text := "version = 2\n"
	for _, r := range repairs {
		if r.None == "" {
			text += fmt.Sprintf("[[finding]]\nid = %q\nwithdrawn = true\n", r.ID)
		}
	}
	path := filepath.Join(t.TempDir(), "withdrawn.toml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// dtestx has no time limit: the whole suite may outlast testenv's, and each case has a deadline of its own.
func dtestx(t *testing.T, args ...string) testenv.Ran {
	return testenv.Run(t, exec.CommandContext(t.Context(), testenv.Binary(t), append(args, "--timeout-scale", *scale)...))
}

func TestTheSuitePasses(t *testing.T) {
	const mostFailing, mostNeverPassing = 10, 15
	l, report := openLane(t), filepath.Join(t.TempDir(), "check.json")
	selection := []string{"--thorough"}
	if *casesFlag != "" {
		selection = []string{"--run", *casesFlag}
	}
	args := []string{"check", "--build", l.dir, "--known", l.withdrawn, "--json", report}
	ran := dtestx(t, append(args, selection...)...)
	assert.Zero(t, ran.Status, "%s", ran)
	file, err := result.Open(report)
	require.NoError(t, err)
	run, err := result.DecodeCases(file)
	require.NoError(t, err)
	with := func(verdict result.Verdict) (names []string) {
		for _, c := range run.Results {
			if verdict == "" || c.Verdict == verdict {
				names = append(names, c.Case)
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(names)))
	}
	passing, failing := with(result.Pass), with(result.Known)
	never := slices.DeleteFunc(with(""), func(name string) bool { return slices.Contains(passing, name) })
	t.Logf("%d results of %d cases\nfailing for want of a repair: %v\npassing on no provider: %v",
		len(run.Results), len(with("")), failing, never)
	assert.LessOrEqual(t, len(failing), mostFailing)
	assert.LessOrEqual(t, len(never), mostNeverPassing)
}

func TestExploreFindsNothing(t *testing.T) {
	l := openLane(t)
	for _, provider := range softProviders {
		ran := dtestx(t, "explore", "-P", provider, "--build", l.dir, "--known", l.withdrawn, "--seed", "1",
			"--for", *exploreFor, "--out", cacheDir(t, "reference-replays"))
		assert.Zero(t, ran.Status, "%s", ran)
		lines := strings.Split(strings.TrimSpace(ran.Stdout), "\n")
		t.Log(provider, lines[len(lines)-1])
	}
}
