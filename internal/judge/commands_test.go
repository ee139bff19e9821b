package judge_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// commands has a way to run a test with each command, with deadlines that keep a hang short.
var commands = map[string]string{
	"check": "check --run ^dtestx/ud$", "pair": "pair -u", "mesh": "mesh --ranks 2",
}

var impatience = map[string]string{"check": "--timeout-scale=0.2", "pair": "--timeout=1s", "mesh": "--timeout=1s"}

// run returns the distinct failures of a command with a planted bug, as "kind: signature".
func run(t *testing.T, command, bug string, flags ...string) (testenv.Ran, []string) {
	planter := testenv.CC(t, "testdata/planted.c", "-shared", "-fPIC", "-ldl", "-libverbs")
	args := append(strings.Fields(commands[command]+" -P soft-scm --json -"), flags...)
	cmd := testenv.Command(t, testenv.Binary(t), args...)
	cmd.Env = append(os.Environ(), "LD_PRELOAD="+planter, "PLANTED_BUG="+bug)
	ran := testenv.Run(t, cmd)
	var written result.Run[struct {
		result.Case
		Phases []result.Case
		Ranks  json.RawMessage
	}]
	require.NoError(t, json.Unmarshal([]byte(ran.Stdout), &written), "%s", ran)
	require.NotEmpty(t, written.Results, "%s", ran)
	var seen []string
	for _, c := range append(written.Results[0].Phases, written.Results[0].Case) {
		for _, failure := range c.Failures {
			seen = append(seen, string(failure.Kind)+": "+failure.Signature)
		}
	}
	slices.Sort(seen)
	return ran, slices.Compact(seen)
}

func TestOneBugHasOneKindAndSignatureInEveryCommand(t *testing.T) {
	for bug, want := range map[string]string{
		"crash": "crash: crash: SIGABRT in dat_pz_create",
		"hang":  "hang: hang",
		"leak":  "fail: ledger: device context made in dat_pz_create and never destroyed",
	} {
		for command := range commands {
			t.Run(bug+" in "+command, func(t *testing.T) {
				t.Parallel()
				var flags []string
				if bug == "hang" {
					flags = append(flags, impatience[command])
				}
				ran, seen := run(t, command, bug, flags...)
				assert.Equal(t, exit.Failed, ran.Status, "%s", ran)
				assert.Equal(t, []string{want}, seen)
			})
		}
	}
}

func TestAKnownFindingCountsInEveryCommand(t *testing.T) {
	known := filepath.Join(t.TempDir(), "known.toml")
	require.NoError(t, os.WriteFile(known, []byte(`version = 1
[[finding]]
id = "planted"
title = "A leak"
reason = "It was planted."
providers = ["scm"]
case = ["dtestx/ud", "mesh/free"]
signature = "ledger: device context made in dat_pz_create and never destroyed"
ceiling = 2
`), 0o600))
	for command := range commands {
		ran, _ := run(t, command, "leak", "--known", known)
		assert.Equal(t, exit.Passed, ran.Status, "%s", ran)
		assert.Contains(t, ran.Stdout, `"verdict": "known"`, command)
		ran, _ = run(t, command, "leak", "--known", known, "--strict")
		assert.Equal(t, exit.Failed, ran.Status, "%s", ran)
	}
}

func TestALostCapabilityFailsEveryCommandUnlessTheSiteSaysSo(t *testing.T) {
	site := filepath.Join(t.TempDir(), "site.toml")
	require.NoError(t, os.WriteFile(site, []byte("version = 2\n[[offer]]\nlacks = 'DAT_IB_FETCH_AND_ADD'"), 0o600))
	silent := filepath.Join(t.TempDir(), "silent.toml")
	require.NoError(t, os.WriteFile(silent, []byte("version = 2"), 0o600))
	planter := testenv.CC(t, "testdata/planted.c", "-shared", "-fPIC", "-ldl", "-libverbs")
	for _, command := range []string{"check --run ^(offers/named|ext/attr|dtestx/connected$)", "pair", "mesh --ranks 2"} {
		for known, want := range map[string]int{silent: exit.Failed, site: exit.Passed} {
			args := append(strings.Fields(command), "-P", "soft-scm", "--known", known)
			cmd := testenv.Command(t, testenv.Binary(t), args...)
			cmd.Env = append(os.Environ(), "LD_PRELOAD="+planter, "PLANTED_BUG=no-fetch-and-add")
			ran := testenv.Run(t, cmd)
			assert.Equal(t, want, ran.Status, "%s", ran)
			assert.Equal(t, want == exit.Failed, strings.Contains(ran.String(), "FETCH_AND_ADD is withheld"), "%s", ran)
		}
	}
}
