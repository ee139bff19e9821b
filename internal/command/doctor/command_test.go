package doctor_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/command/doctor"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

const (
	ucmLine = `rack-u u2.0 nonthreadsafe default libdaploucm.so.2 dapl.2.0 "soft0 1" ""`
	scmLine = `rack-s u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 "soft0 1" ""`
)

// patient keeps a loaded machine from turning a probe into a hang.
const patient = "--timeout=2m"

// variant is ucmLine under another name, with replacements.
func variant(name string, replacements ...string) string {
	return strings.NewReplacer(append(replacements, "rack-u", name)...).Replace(ucmLine)
}

// onFabric runs dtestx on a software device of the given profile, with lines as its dat.conf.
func onFabric(t *testing.T, profile string, lines []string, args ...string) testenv.Ran {
	path, content := filepath.Join(t.TempDir(), "my.conf"), []byte(strings.Join(lines, "\n")+"\n")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	binary := testenv.Binary(t)
	cmd := testenv.Command(t, binary, append([]string{"sim", "--profile", profile, "--", binary}, args...)...)
	cmd.Env = append(os.Environ(), datconf.OverrideVariable+"="+path)
	ran := testenv.Run(t, cmd)
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, content, after, "the user's file is never changed")
	return ran
}

// examine returns doctor's report, and how it ended. Its text is on stderr.
func examine(t *testing.T, profile string, lines []string, flags ...string) (doctor.Report, testenv.Ran) {
	ran := onFabric(t, profile, lines, append([]string{"doctor", "--json", "-", patient}, flags...)...)
	var run result.Run[doctor.Report]
	require.NoError(t, json.Unmarshal([]byte(ran.Stdout), &run), "%s", ran)
	require.Len(t, run.Results, 1)
	return run.Results[0], ran
}

func verdicts(entries []doctor.Entry) []string {
	var all []string
	for _, entry := range entries {
		all = append(all, entry.Name+" "+string(entry.Verdict))
	}
	return all
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	report, ran := examine(t, "default", []string{
		"\ufeff" + variant("marked"),
		variant("elsewhere", "soft0", "mlx5_3"),
		variant("old", "u2.0", "u1.2"),
		variant("windows") + "\r",
		variant("pasted", `"soft0 1" ""`, "“soft0 1” “”"),
		variant("typo", "daploucm", "daplouccm"),
		variant("lone", `""`, `"`),
		variant("portless", "soft0 1", "soft0"),
		variant("short", ` ""`, ""),
		ucmLine,
		variant("rack-u", "daploucm", "daploscm"),
		variant("moved", "daploucm", "daplofa", "soft0 1", "192.0.2.77 0"),
	})
	assert.Zero(t, ran.Status, "%s", ran)
	assert.Equal(t, []string{
		"marked usable", "windows usable", "pasted usable", "rack-u usable",
		"old unusable", "typo unusable", "portless unusable", "rack-u unusable", "moved unusable", "elsewhere absent",
	}, verdicts(report.Entries))
	assert.Equal(t, []string{"soft-ucm usable", "soft-scm usable", "soft-cma usable"}, verdicts(report.Soft))
	for _, want := range []string{
		"my.conf:1: it has a byte order mark", "my.conf:3: old is declared for DAT u1.2",
		"my.conf:4: it has a carriage return",
		"my.conf:5: it has curly quotes", "did you mean libdaploucm.so.2?", "my.conf:7: a lone quote",
		"my.conf:8: the device parameters",
		"my.conf:9: it has only 7", "my.conf:11: line 10 has the same name", "192.0.2.77, which is not on this host",
		"fix: write the line as: " + variant("pasted"),
		"elsewhere: this host has no mlx5_3",
		"soft0 port 1  active, InfiniBand, LID ",
		"extension version 209: immediate data, fetch-and-add, compare-and-swap, UD",
		"4 of 10 entries usable, 10 problems",
	} {
		assert.Contains(t, ran.Stderr, want)
	}
}

func TestPortsThatCannotCarryTraffic(t *testing.T) {
	for profile, want := range map[string]string{"port-down": "it has no link", "no-sm": "no subnet manager"} {
		report, ran := examine(t, profile, []string{ucmLine, scmLine})
		assert.Equal(t, 1, ran.Status, "%s", ran)
		assert.Equal(t, []string{"rack-u unusable", "rack-s unusable"}, verdicts(report.Entries))
		for _, entry := range report.Entries {
			assert.ErrorContains(t, entry.Findings[0], want)
		}
	}
}

func TestRoCEHasNeitherUCMNorUD(t *testing.T) {
	report, ran := examine(t, "ethernet", []string{ucmLine, scmLine})
	assert.Zero(t, ran.Status, "%s", ran)
	require.Equal(t, []string{"rack-s usable", "rack-u unusable"}, verdicts(report.Entries))
	assert.NotContains(t, report.Entries[0].Abilities.Features, "UD")
	assert.ErrorContains(t, report.Entries[1].Findings[0], "scm and cma work on RoCE")
}

func TestTheSuggestedLineWorks(t *testing.T) {
	report, ran := examine(t, "no-atomics", []string{variant("elsewhere", "soft0", "mlx5_3")})
	assert.Equal(t, 1, ran.Status, "%s", ran)
	assert.Contains(t, ran.Stderr, "pair -P soft-ucm")
	require.Len(t, report.Problems, 1)
	_, line, _ := strings.Cut(report.Problems[0].Fix, "\n")

	report, ran = examine(t, "no-atomics", []string{line})
	require.Zero(t, ran.Status, "%s", ran)
	assert.Equal(t, []string{"immediate data", "UD"}, report.Entries[0].Abilities.Features)
}

func TestABrokenProviderCostsOnlyItsOwnEntry(t *testing.T) {
	crashes := testenv.CC(t, "testdata/broken.c", "-shared", "-fPIC")
	report, ran := examine(t, "default", []string{
		variant("crashes", "libdaploucm.so.2", crashes), variant("other", "libdaploucm.so.2", "libm.so.6"), ucmLine,
	})
	assert.Zero(t, ran.Status, "%s", ran)
	assert.Equal(t, []string{"rack-u usable", "crashes crash", "other unusable"}, verdicts(report.Entries))
	assert.Contains(t, ran.Stderr, "is not a DAT provider")

	hangs := testenv.CC(t, "testdata/broken.c", "-shared", "-fPIC", "-DHANG")
	report, ran = examine(t, "default", []string{variant("hangs", "libdaploucm.so.2", hangs)}, "--timeout", "1s")
	assert.Equal(t, 1, ran.Status, "%s", ran)
	assert.Equal(t, []string{"hangs hang"}, verdicts(report.Entries))
}

func TestAnUnreadableRegistryIsAProblem(t *testing.T) {
	cmd := testenv.Command(t, testenv.Binary(t), "doctor")
	cmd.Env = append(os.Environ(), datconf.OverrideVariable+"="+filepath.Join(t.TempDir(), "absent"),
		"DAPL_ACK_TIMER=long")
	ran := testenv.Run(t, cmd)
	assert.Equal(t, 1, ran.Status, "%s", ran)
	assert.Contains(t, ran.Stdout, "absent: no such file")
	assert.Contains(t, ran.Stdout, `DAPL_ACK_TIMER: "long" is not`)
}

func TestHostsAreFolded(t *testing.T) {
	dir := t.TempDir()
	// Each "host" is this machine, reached through a script.
	launcher := filepath.Join(dir, "launch")
	require.NoError(t, os.WriteFile(launcher, []byte(`#!/bin/sh
case $1 in
gone) echo "no route" >&2; exit 255 ;;
odd) export DAPL_IB_SL=3 ;;
esac
shift
exec "$@"
`), 0o700))
	flags := []string{"doctor", patient, "--launcher", launcher + " {host}", "--remote-binary", testenv.Binary(t),
		"--hosts"}

	ran := onFabric(t, "default", []string{ucmLine}, append(flags, "a,odd,b")...)
	assert.Zero(t, ran.Status, "%s", ran)
	assert.Contains(t, ran.Stdout, "== 2 hosts alike: a, b\n")
	assert.Contains(t, ran.Stdout, "== odd: odd\n  DAPL_IB_SL\n    here:  \"3\"\n    usual: none\n")

	ran = onFabric(t, "default", []string{ucmLine}, append(flags, "a,gone")...)
	assert.Equal(t, 2, ran.Status, "%s", ran)
	assert.Contains(t, ran.Stdout, "== not examined: gone\n")
	assert.Contains(t, ran.Stdout, "no route")
}
