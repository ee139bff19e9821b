package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

func findingsFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "known.toml")
	require.NoError(t, os.WriteFile(path, []byte("version = 2\n[[finding]]\n"+text), 0o600))
	return path
}

// claimed is a finding, named gone, that the installed providers do not have.
func claimed(t *testing.T, terms string) string {
	const head = "id = 'gone'\ntitle = 't'\nreason = 'r'\nproviders = ['ucm', 'scm']\nsignature = 'a: b'\n"
	return findingsFile(t, head+terms)
}

func TestAFindingThatIsStillThereIsExit1(t *testing.T) {
	const id = "srq-does-not-hold-zone"
	for _, known := range []string{"off", findingsFile(t, "id = '"+id+"'\nwithdrawn = true"), claimed(t, "case = 'a/b'")} {
		ran := testenv.Dtestx(t, "check", "--finding", id, "--known", known)
		assert.Equal(t, 1, ran.Status, "%s", ran)
		assert.Contains(t, ran.Stdout, "finding "+id+" is still there on soft-ucm, soft-scm, soft-cma\n")
		assert.NotContains(t, ran.Stdout, "withdrawn")
	}
}

func TestAFindingThatListsNoCaseIsSoughtInAll(t *testing.T) {
	known := findingsFile(t, `id = "ucm-open-leak"
title = "t"
reason = "r"
providers = "ucm"
everywhere = true
signature = "ledger: heap blocks of 1024 bytes made in dat_ia_open outlive the adapter"
ceiling = 1024`)
	ran := testenv.Dtestx(t, "check", "--finding", "ucm-open-leak", "--known", known, "-j", "1")
	assert.Equal(t, 1, ran.Status, "%s", ran)
	assert.Contains(t, ran.Stdout, "is still there on soft-ucm\n")
}

func TestAFixedFindingIsExit0AndItsWithdrawalIsOffered(t *testing.T) {
	const lines = "[[finding]]\nid = \"gone\"\nwithdrawn = true"
	known, draft := claimed(t, "case = ['pz/query', 'abi/libdat']"), filepath.Join(t.TempDir(), "draft.toml")
	ran := testenv.Dtestx(t, "check", "--finding", "gone", "--known", known, "-P", "soft-scm")
	assert.Zero(t, ran.Status, "%s", ran)
	assert.Contains(t, ran.Stdout, lines+" # not tested on ucm\n")
	assert.Contains(t, ran.Stdout, "finding gone is fixed on soft-scm\n")

	both := []string{"check", "--run", "^(pz/query|abi/libdat)$", "--known", known}
	for range 2 { // A draft may replace a draft.
		assert.Contains(t, testenv.Dtestx(t, append(both, "--write-known", draft)...).Stdout, lines+"\n")
	}
	ran = testenv.Dtestx(t, append(both, "--known", draft)...)
	assert.Zero(t, ran.Status, "%s", ran)
	assert.NotContains(t, ran.Stdout, "gone")
	assert.NotContains(t, testenv.Dtestx(t, "check", "--run", "^pz/query$", "--known", known).Stdout, "withdrawn",
		"one of its cases did not run")
}

func TestARaceGetsTheRoundsThatItsRateNeeds(t *testing.T) {
	path := filepath.Join(t.TempDir(), "check.json")
	ran := testenv.Dtestx(t, "check", "--finding", "gone", "-P", "soft-scm", "--json", path,
		"--known", claimed(t, "case = 'abi/libdat'\nrate = 0.5"))
	assert.Zero(t, ran.Status, "%s", ran)
	assert.Len(t, storedRun(t, path).Results, 10)
}

func TestAnotherFailureIsNoFix(t *testing.T) {
	ran := testenv.Dtestx(t, "check", "--finding", "gone", "--known", "off",
		"--known", claimed(t, "case = 'pz/free-with-srq'"))
	assert.Equal(t, 1, ran.Status, "%s", ran)
	assert.Contains(t, ran.Stdout, "its cases fail in another way")
	assert.NotContains(t, ran.Stdout, "withdrawn")
}

func TestAFindingThatCannotBeTriedIsExit2(t *testing.T) {
	for flags, want := range map[string]string{
		"empty-cq-lek":                  "did you mean empty-cq-leak?",
		"empty-cq-leak --run pz":        "--run does not go with --finding",
		"cma-endpoint-leak -P soft-ucm": "it is known on cma",
		"counters-leak-per-open":        "in a build with counters",
		fmt.Sprint("gone --known ", claimed(t, "case = 'ud/no-such-case'")): "no case shows it",
	} {
		ran := testenv.Dtestx(t, append([]string{"check", "--finding"}, strings.Fields(flags)...)...)
		assert.Equal(t, 2, ran.Status, flags)
		assert.Contains(t, ran.Stderr, want)
	}
}
