//go:build mutants

package mutants

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

var (
	sampleSize = flag.Int("sample", 0, "plant only this many bugs, each in another area")
	seed       = flag.Uint64("seed", 1, "the seed that draws the sample")
	profile    = flag.String("profile", "default", "the software device's profile")
)

// firedMark, and the bug's name, is what the wrapper prints when the bug changes something.
const firedMark = "mutant fired: "

// wrapper is the path of the provider library that plants the bugs.
type wrapper string

func buildWrapper(t *testing.T) wrapper {
	flags := []string{"-shared", "-fPIC", "-O0", "-fvisibility=hidden", "-Itestdata/wrapper", "-libverbs", "-ldl"}
	built := testenv.CC(t, slices.Concat(sources(t, "wrapper"), sources(t, "bugs"), flags)...)
	path := filepath.Join(filepath.Dir(built), "libmutant.so")
	require.NoError(t, os.Rename(built, path))
	return wrapper(path)
}

// check runs the suite on the wrapper. An empty name plants no bug.
func (w wrapper) check(t *testing.T, provider harness.Kind, name string, flags ...string) (testenv.Ran, []result.Case) {
	report := filepath.Join(t.TempDir(), "check.json")
	args := append([]string{"check", "-P", "soft-" + string(provider),
		"--provider-lib", string(w), "--profile", *profile, "--json", report}, flags...)
	// The whole suite may outlast testenv.Command's limit. Each case has a deadline of its own.
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), args...)
	cmd.Env = append(os.Environ(), "DTESTX_MUTANT="+name, "DTESTX_MUTANT_LIBRARY="+datconf.LibraryOf(provider))
	ran := testenv.Run(t, cmd)
	if name != "" {
		require.NotEqual(t, exit.CannotRun, ran.Status, "check gave no verdict\n%s", ran)
	}

	file, err := result.Open(report)
	require.NoError(t, err, ran)
	run, err := result.DecodeCases(file)
	require.NoError(t, err)
	return ran, run.Results
}

func (b bug) firedIn(c result.Case) bool {
	return slices.ContainsFunc(c.Ranks, func(rank result.RankLog) bool {
		return strings.Contains(rank.Output, firedMark+b.name+"\n")
	})
}

func (b bug) casesFiredIn(cases []result.Case) []string {
	var names []string
	for _, c := range cases {
		if b.firedIn(c) {
			names = append(names, c.Case)
		}
	}
	return names
}

// requireCaught wants a case of the bug's area in which the bug fired, that failed, and that does not fail without it.
func (w wrapper) requireCaught(t *testing.T, b bug) {
	area := "^" + b.area() + "/"
	ran, cases := w.check(t, b.provider, b.name, "--run", area, "--fail-fast")
	if ran.Status == exit.Passed {
		// Only a verbose run keeps the output of the cases that pass.
		_, cases = w.check(t, b.provider, b.name, "--run", area, "-v")
		t.Fatalf("the bug survived on %s; it fired in %v\n%s", b.provider, b.casesFiredIn(cases), ran)
	}
	require.Equal(t, exit.Failed, ran.Status, ran)

	i := slices.IndexFunc(cases, func(c result.Case) bool { return c.Verdict.Fails(false) && b.firedIn(c) })
	require.NotEqual(t, -1, i, "check failed, but in no case where the bug fired\n%s", ran)
	catcher := cases[i]
	require.Equal(t, b.area(), catcher.Area())

	// Without the bug the case may be skipped, if it is the bug that makes the provider seem able.
	control, alone := w.check(t, b.provider, "", "--run", "^"+regexp.QuoteMeta(catcher.Case)+"$")
	require.Len(t, alone, 1, control)
	require.False(t, alone[0].Verdict.Fails(false), "%s fails without the bug too\n%s", catcher.Case, control)
	t.Logf("%s on %s: %s %s: %s", b.name, b.provider, catcher.Verdict, catcher.Case, catcher.Reason)
}

func TestMutants(t *testing.T) {
	w := buildWrapper(t)
	t.Run("none", func(t *testing.T) {
		if *sampleSize > 0 {
			t.Skip("a sample leaves out the run of the whole suite")
		}
		ran, cases := w.check(t, harness.UCM, "")
		require.Zero(t, ran.Status, ran)
		t.Log(result.Count(cases))
	})
	bugs := allBugs(t)
	if *profile == "iwarp" {
		bugs = onIWARP(bugs)
	}
	if *sampleSize > 0 {
		bugs = sample(bugs, *sampleSize, *seed)
	}
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			w.requireCaught(t, b)
		})
	}
}
