//go:build kernel

package conformance

import (
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

var (
	record = flag.Bool("record", false, "rewrite "+recordedFile)
	chosen = flag.String("cases", sampleOfCases, "the cases of `dtestx check` to run in the machine")
)

const (
	// verdictsFile lists each case whose verdict may differ between the two devices.
	verdictsFile = "../../../docs/kernel-lane.md"
	// softwareOnly ends the reason why a case that needs a device profile or a wire fault is skipped.
	softwareOnly  = "the software fabric"
	sampleOfCases = "^(dtestx|pz|cr|immed)/"
	everyCase     = "."
)

// Variables that reach the guest, and files that it leaves for the host.
const (
	dtestxVariable    = "LANE_DTESTX"
	scenariosVariable = "LANE_SCENARIOS"
	casesVariable     = "LANE_CASES"
	observedFile      = "scenarios.txt"
	checkFile         = "check.json"
)

// TestKernelLane boots the machine once, runs TestGuest there, and compares what that saw with the
// software fabric. It uses bin/dtestx, whose libraries are prebuilt: compiling is slow under emulation.
func TestKernelLane(t *testing.T) {
	root := testenv.Root(t)
	dtestx, out := filepath.Join(root, "bin", "dtestx"), filepath.Join(root, ".cache", "kernel", "out")
	require.FileExists(t, dtestx, "run `make test-kernel`")
	require.NoError(t, os.RemoveAll(out))
	self, err := os.Executable()
	require.NoError(t, err)
	scenarios := compileScenarios(t)
	cases, seconds := *chosen, "900"
	if cases != sampleOfCases {
		seconds = "7000"
	}

	_, only, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")

	machine := exec.CommandContext(t.Context(), filepath.Join(root, "scripts", "kernel", "vm.sh"),
		"--out", out, "--timeout", seconds,
		"env", dtestxVariable+"="+dtestx, scenariosVariable+"="+scenarios, casesVariable+"="+cases,
		self, "-test.v", "-test.timeout=0", "-test.parallel=4", "-test.run=^TestGuest$/"+only)
	machine.Stdout, machine.Stderr = os.Stdout, os.Stderr
	assert.NoError(t, machine.Run(), "the tests in the virtual machine")

	t.Run("scenarios", func(t *testing.T) {
		observed := readText(t, filepath.Join(out, observedFile))
		if *record {
			require.NoError(t, os.WriteFile(recordedFile, []byte(observed), 0o644))
		}
		assert.Equal(t, readText(t, recordedFile), observed, "Soft-RoCE has changed: see `make record-kernel`")
		listed := parseDifferences(readText(t, differencesFile))
		assertOnlyListedDifferences(t, parseObservations(t, observed), observeSoftware(t, scenarios), listed)
	})
	t.Run("check", func(t *testing.T) {
		software := filepath.Join(out, "software-"+checkFile)
		ran := testenv.Run(t, exec.CommandContext(t.Context(), dtestx,
			"check", "-P", "soft-cma", "-P", "soft-scm", "--profile", "ethernet", "--run", cases, "--json", software))
		assert.Zero(t, ran.Status, "a case that fails on both devices is no difference, but must not pass the lane:\n%s", ran)
		kernel, soft := verdictsIn(t, filepath.Join(out, checkFile)), verdictsIn(t, software)
		for name, verdict := range kernel {
			if verdict == softwareOnly {
				delete(kernel, name)
				delete(soft, name)
			}
		}
		require.Contains(t, slices.Collect(maps.Values(kernel)), string(result.Pass))
		listed := parseDifferences(readText(t, verdictsFile))
		if cases != everyCase {
			maps.DeleteFunc(listed, func(name string, _ difference) bool { return kernel.of(name) == absent })
		}
		assertOnlyListedDifferences(t, kernel, soft, listed)
	})
}

// verdictsIn maps "cma:area/case" to its verdict. Only the cases that ran are there.
func verdictsIn(t *testing.T, path string) observations {
	file, err := result.Open(path)
	require.NoError(t, err)
	run, err := result.DecodeCases(file)
	require.NoError(t, err)
	require.False(t, run.Partial, run.Stopped)
	verdicts := observations{}
	for _, each := range run.Results {
		_, kind, _ := strings.Cut(each.Provider, "-")
		verdicts[kind+":"+each.Case] = string(each.Verdict)
		if each.Verdict == result.Skip && strings.HasSuffix(each.Reason, softwareOnly) {
			verdicts[kind+":"+each.Case] = softwareOnly
		}
	}
	return verdicts
}
