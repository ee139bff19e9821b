package conformance

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

const (
	// recordedFile holds what the scenarios print on Soft-RoCE. The kernel lane keeps it true.
	recordedFile = "testdata/soft-roce.txt"
	// differencesFile lists each observation on which the two devices may differ.
	differencesFile = "../../../docs/fabric-differences.md"
	absent          = "(not reached)"
)

// observations maps "scenario/name" to what was seen.
type observations map[string]string

// difference is what Soft-RoCE and the software fabric each show.
type difference struct{ kernel, software string }

func compileScenarios(t *testing.T) string {
	t.Helper()
	sources, err := filepath.Glob("testdata/c/*.c")
	require.NoError(t, err)
	return testenv.CC(t, append(sources, "-O0", "-libverbs", "-lrdmacm")...)
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func parseObservations(t *testing.T, text string) observations {
	t.Helper()
	seen := observations{}
	for line := range strings.Lines(text) {
		name, value, found := strings.Cut(strings.TrimSpace(line), " = ")
		require.True(t, found, "not an observation: %q", line)
		require.NotContains(t, seen, name, "observed twice")
		seen[name] = value
	}
	require.NotEmpty(t, seen)
	return seen
}

func observeSoftware(t *testing.T, scenarios string) observations {
	t.Helper()
	ran := testenv.Dtestx(t, "sim", "--", scenarios)
	assert.Zero(t, ran.Status, ran.Stderr)
	return parseObservations(t, ran.Stdout)
}

var (
	differenceRow = regexp.MustCompile(`(?m)^\| (` + "`.*`" + `) \| (.+) \| (.+) \| .+ \|$`)
	quoted        = regexp.MustCompile("`([^`]+)`")
)

// parseDifferences reads table rows: observations, Soft-RoCE's value, ours, and the reason.
func parseDifferences(page string) map[string]difference {
	listed := map[string]difference{}
	for _, row := range differenceRow.FindAllStringSubmatch(page, -1) {
		for _, name := range quoted.FindAllStringSubmatch(row[1], -1) {
			listed[name[1]] = difference{row[2], row[3]}
		}
	}
	return listed
}

func (o observations) of(name string) string {
	if value, found := o[name]; found {
		return value
	}
	return absent
}

// compare returns a complaint for each difference that is not listed, and each listed one that is gone.
func compare(kernel, software observations, listed map[string]difference) []string {
	names := slices.Concat(slices.Collect(maps.Keys(kernel)), slices.Collect(maps.Keys(software)),
		slices.Collect(maps.Keys(listed)))
	slices.Sort(names)
	var complaints []string
	for _, name := range slices.Compact(names) {
		seen := difference{kernel.of(name), software.of(name)}
		entry, isListed := listed[name]
		switch {
		case seen.kernel == seen.software && isListed:
			complaints = append(complaints, fmt.Sprintf("listed, but both show %q: %s", seen.kernel, name))
		case seen.kernel != seen.software && seen != entry:
			complaints = append(complaints, fmt.Sprintf("not listed: | `%s` | %s | %s |", name, seen.kernel, seen.software))
		}
	}
	return complaints
}

func assertOnlyListedDifferences(t *testing.T, kernel, software observations, listed map[string]difference) {
	t.Helper()
	if complaints := compare(kernel, software, listed); len(complaints) > 0 {
		t.Errorf("Soft-RoCE and the software fabric do not differ as docs/ says:\n%s", strings.Join(complaints, "\n"))
	}
	t.Logf("%d outcomes compared, %d listed as different", len(kernel), len(listed))
}

func TestFabricMatchesRecordedSoftRoCE(t *testing.T) {
	t.Parallel()
	kernel := parseObservations(t, readText(t, recordedFile))
	listed := parseDifferences(readText(t, differencesFile))
	assertOnlyListedDifferences(t, kernel, observeSoftware(t, compileScenarios(t)), listed)
}

func TestCompareAllowsOnlyWhatIsListed(t *testing.T) {
	listed := parseDifferences(
		"| `a/listed`, `a/changed` | 1 | 2 | Why. |\n| `a/fixed` | 1 | 2 | Why. |\n| `a/new` | 1 | 2 | |\n")
	kernel := observations{"a/same": "1", "a/listed": "1", "a/changed": "1", "a/fixed": "1", "a/new": "1", "a/lost": "1"}
	software := observations{"a/same": "1", "a/listed": "2", "a/changed": "3", "a/fixed": "1", "a/new": "2"}
	assert.Equal(t, []string{
		"not listed: | `a/changed` | 1 | 3 |",
		`listed, but both show "1": a/fixed`,
		"not listed: | `a/lost` | 1 | (not reached) |",
		"not listed: | `a/new` | 1 | 2 |",
	}, compare(kernel, software, listed))
}
