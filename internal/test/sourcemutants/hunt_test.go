//go:build mutants

package sourcemutants

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// batches are how many suspects each run of check takes. Most mutants end in the first.
var batches = []int{4, 12, 48, 144, 1 << 20}

// check runs the command, and returns the cases that finished.
func check(t *testing.T, env []string, flags ...string) (testenv.Ran, []result.Case) {
	report := filepath.Join(t.TempDir(), "check.json")
	defer func() { _ = os.Remove(report) }()
	// The whole suite may outlast testenv.Command's limit. Each case has a deadline of its own.
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), append([]string{"check", "--json", report}, flags...)...)
	cmd.Env = append(os.Environ(), env...)
	ran := testenv.Run(t, cmd)
	if file, err := result.Open(report); err == nil {
		if run, err := result.DecodeCases(file); err == nil {
			return ran, run.Results
		}
	}
	return ran, nil
}

// hunt looks for a suspect that fails on the library at path, and says how it failed. It returns "" if
// none does. A failure counts only if it comes again, when the case runs alone with its full deadlines.
func (s *subject) hunt(t *testing.T, path string, suspects []string) string {
	run := func(names []string, flags ...string) (testenv.Ran, []result.Case) {
		selection := []string{"--fail-fast", "--run", "^(" + strings.Join(names, "|") + ")$"}
		return check(t, nil, slices.Concat(s.flags(path), selection, flags)...)
	}
	fails := func(c result.Case) bool { return c.Verdict.Fails(false) }
	for round := 0; len(suspects) > 0; round++ {
		size := batches[min(round, len(batches)-1)]
		batch := suspects[:min(size, len(suspects))]
		ran, cases := run(batch, "--timeout-scale", "0.5")
		if i := slices.IndexFunc(cases, fails); i >= 0 {
			_, again := run([]string{cases[i].Case}, "--jobs", "1", "--repeat", "5")
			if j := slices.IndexFunc(again, fails); j >= 0 {
				return fmt.Sprintf("%s %s: %.120s", again[j].Verdict, again[j].Case, again[j].Reason)
			}
			fmt.Printf("%s: %s failed once, and not again: %.120s\n", s.name, cases[i].Case, cases[i].Reason)
		} else if ran.Status == exit.CannotRun && len(cases) == 0 {
			if again, cases := run(batch[:1]); again.Status == exit.CannotRun && len(cases) == 0 {
				reason, _, _ := strings.Cut(again.Stderr, "\n")
				return fmt.Sprintf("no case can run: %.120s", reason)
			}
		}
		// A run that stopped early leaves the rest for the next, but for a case that stopped it with no verdict.
		done := slices.DeleteFunc(slices.Clone(batch), func(name string) bool {
			finished := slices.ContainsFunc(cases, func(c result.Case) bool { return c.Case == name })
			return !finished && !strings.Contains(ran.Stderr, name+" on ")
		})
		if len(done) == 0 {
			done = batch[:1]
		}
		suspects = slices.DeleteFunc(slices.Clone(suspects), func(name string) bool { return slices.Contains(done, name) })
	}
	return ""
}
