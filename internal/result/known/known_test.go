package known

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result"
)

const (
	head       = "version = 1\n[[finding]]\nid = 'ah-leak'\n"
	definition = head + "title = 't'\nreason = 'r'\nproviders = ['ucm']\n"
	oneMatch   = "case = 'ud/other'\nsignature = 'free: leak: ah'\n"
)

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "known.toml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func loaded(t *testing.T, files ...string) *Set {
	set, err := Load(append([]string{Off}, files...)...)
	require.NoError(t, err)
	return set
}

func TestLayers(t *testing.T) {
	for text, want := range map[string][2]result.Verdict{
		head + oneMatch:           {result.Known, result.Known},
		definition + oneMatch:     {result.Fail, result.Known},
		head + "withdrawn = true": {result.Fail, result.Fail},
	} {
		set := loaded(t, sample, saved(t, text))
		named, other := judged(set, ucm, "ud/ah-free", leak(0)), judged(set, ucm, "ud/other", leak(0))
		assert.Equal(t, want, [2]result.Verdict{named.Verdict, other.Verdict}, text)
	}
	assert.Empty(t, loaded(t).Findings())
}

func TestAnAreaExtendsAFindingOfALaterFile(t *testing.T) {
	set := &Set{}
	require.NoError(t, set.addFolder(fstest.MapFS{
		"areas/a.toml": {Data: []byte(head + "case = 'a/first'\nsignature = 'free: leak: ah'")},
		"areas/b.toml": {Data: []byte(definition + oneMatch)},
	}, "areas"))
	assert.Equal(t, result.Known, judged(set, ucm, "a/first", leak(0)).Verdict)
	assert.Equal(t, result.Fail, judged(set, scm, "a/first", leak(0)).Verdict)
}

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	text, err := os.ReadFile(sample)
	require.NoError(t, err)
	untidy := "\ufeff" + strings.NewReplacer("\n", " \t\r\n", `"ud/ah-free"`, `" ud/ah-free "`).Replace(string(text))
	assert.Equal(t, loaded(t, sample).Findings(), loaded(t, saved(t, untidy)).Findings())
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "version = 2",
		"version = 3\nfinding = 3":               "has version 3, and this dtestx reads up to 2",
		head + "title = “t”":                     "known.toml:4: ",
		head + "reason = “t”":                    "curly quotes",
		definition + oneMatch + "cieling = 2":    `unknown key "finding.cieling"`,
		definition + "match = [{sig = 'x'}]":     `unknown key "finding.match.sig"`,
		definition + oneMatch + "ceiling = -1":   "not an amount",
		definition + oneMatch + "ceiling = inf":  "not an amount",
		definition + "case = 'a/b'":              "needs a case and a signature",
		definition + "case = 3":                  "expected a string",
		definition + "case='a/b'\nsignature='*'": "too wide",
		head + oneMatch:                          "no finding of that id to extend",
		head + "title = 't'\n" + oneMatch:        "both a title and a reason",
		head + "withdrawn = true\n" + oneMatch:   "withdrawn whole",
		strings.Replace(definition, "'ucm'", "'soft-ucm'", 1) + oneMatch:                   `provider "soft-ucm"`,
		strings.Replace(definition, "ah-leak", "AH leak", 1) + oneMatch:                    "lower-case words",
		definition + oneMatch + strings.TrimPrefix(definition, "version = 1\n") + oneMatch: "already used",
		strings.Repeat("#", MaxFileSize+1):                                                 "the limit is 4 MiB",
	} {
		_, err := Load(Off, saved(t, text))
		assert.ErrorContains(t, err, want, "%.200s", text)
	}
}

func TestBuiltInFindingsAreFinished(t *testing.T) {
	set, err := Load()
	require.NoError(t, err)
	for _, finding := range set.Findings() {
		assert.True(t, finding.Retired || finding.Class != "", "%s has no class", finding.ID)
		assert.NotContains(t, finding.Reason, "TODO", finding.ID)
		assert.Subset(t, []string{"ucm", "scm", "cma"}, finding.Providers(), finding.ID)
	}
}

func TestFindingsPageIsUpToDate(t *testing.T) {
	set, err := Load()
	require.NoError(t, err)
	var want bytes.Buffer
	require.NoError(t, set.WriteMarkdown(&want))
	page, err := os.ReadFile("../../../docs/findings.md")
	require.NoError(t, err)
	assert.True(t, bytes.Equal(want.Bytes(), page), "docs/findings.md is out of date: run make docs")
}

func TestThePageGivesAReproduction(t *testing.T) {
	var page strings.Builder
	race := strings.Replace(definition, "ah-leak", "race", 1) +
		"case = 'ud/size.k-*'\nsignature = 'a|b'\nintermittent = true"
	require.NoError(t, loaded(t, sample, saved(t, race)).WriteMarkdown(&page))
	for _, line := range []string{
		"**Freeing an address handle leaves it** (libdaploscm, libdaploucm)",
		"dtestx check -P soft-ucm --known off --run '^ud/ah-free$'",
		"| `lifecycle/close` | ucm, scm | `close: leak: ah`, at most 8 |",
		"dtestx pair -u -v",
		`dtestx check -P soft-ucm --known off --run '^ud/size\.k-.*$' --repeat 50`,
		"| `ud/size.k-*` | ucm | `a\\|b`, intermittent |",
	} {
		assert.Contains(t, page.String(), "\n"+line+"\n")
	}
}
