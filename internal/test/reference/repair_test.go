package reference

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result/known"
	"github.com/daplharness/dtestx/internal/test/daplsource"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func ourRepairs(t *testing.T) Repairs {
	repairs, err := Load(filepath.Join(testenv.Root(t), "reference", "repairs"))
	require.NoError(t, err)
	return repairs
}

func findings(t *testing.T) []*known.Finding {
	set, err := known.Load()
	require.NoError(t, err)
	return slices.DeleteFunc(set.Findings(), func(f *known.Finding) bool { return f.Retired })
}

func ids(repairs Repairs) (all []string) {
	for _, r := range repairs {
		all = append(all, r.ID)
	}
	return all
}

func TestEachFindingHasOneRepairFile(t *testing.T) {
	unclaimed := ids(ourRepairs(t))
	for _, finding := range findings(t) {
		if !slices.Contains(unclaimed, finding.ID) {
			t.Errorf("add reference/repairs/%s.toml; see docs/reference.md", finding.ID)
		}
		unclaimed = slices.DeleteFunc(unclaimed, func(id string) bool { return id == finding.ID })
	}
	assert.Empty(t, unclaimed, "repairs of no known finding")
}

func fill(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

const (
	source = "int f(void)\n{\n\tone();\n\ttwo();\n}\n"
	head   = "version = 1\nwhat = 'Mend it'\n"
)

// onSource stamps some repairs of the file a.c, and checks them against it.
func onSource(t *testing.T, files map[string]string) (*Series, error) {
	dir, tree := fill(t, files), daplsource.At(fill(t, map[string]string{"a.c": source}), "")
	repairs, err := Load(dir)
	if err != nil {
		return nil, err
	}
	for _, r := range repairs {
		if err := r.AddChecksums(tree); err != nil {
			return nil, err
		}
	}
	repairs, err = Load(dir)
	require.NoError(t, err)
	return repairs.On(tree)
}

func TestRepairsGoInAfterThoseThatTheyNeed(t *testing.T) {
	files := map[string]string{
		"a.toml": head + "needs = ['b']\nedits = ['a.c:3< second();', 'a.c:4']",
		"b.toml": "\ufeff" + head + "edits = ['''a.c:3 if (x)\n\tuno();''', '''a.c:3<\nfirst:\n\n''']",
		"c.toml": "version = 1\nsame_as = 'b'",
		"d.toml": "version = 1\nnone = 'It needs another protocol.'",
	}
	for _, newline := range []string{"\n", "\r\n"} {
		for name, text := range files {
			files[name] = strings.ReplaceAll(text, "\n", newline)
		}
		series, err := onSource(t, files)
		require.NoError(t, err)
		texts, err := series.files(series.repairs)
		require.NoError(t, err)
		assert.Equal(t, "int f(void)\n{\nfirst:\n\n\tsecond();\n\tif (x)\n\t\tuno();\n}\n", string(texts["a.c"]))
		for id, want := range map[string][]string{"a": {"b", "c", "d"}, "b": {"d"}, "c": {"d"}} {
			left, err := series.repairs.Without(id)
			require.NoError(t, err)
			assert.Equal(t, want, ids(left), "without %s", id)
		}
		_, err = series.repairs.Without("e")
		assert.ErrorContains(t, err, `no repair "e"`)
	}
}

func TestABadRepairIsRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "version = 1",
		"version = 2\nnone = 'x'":              "version = 1",
		"version = 1\nedits = ['a.c:1']":       `"what"`,
		head:                                   "exactly one of",
		head + "none = 'x'\nedits = ['a.c:1']": "exactly one of",
		head + "edit = ['a.c:1']":              `unknown key "edit"`,
		head + "same_as = 'c'":                 `no repair "c"`,
		head + "needs = ['b']\nedits = ['a.c:1']":           "need each other: b, b",
		head + "edits = ['a.c:6']":                          "lines 1 to 5",
		head + "edits = ['../a.c:1']":                       "not a plain path",
		head + "edits = ['a.c:1']\n[expects]\n'a.c' = '00'": "expects another a.c",
		head + "edits = ['a.c:2-3']":                        "overlaps one of .*a.toml",
		head + "edits = ['a.c:4< x();']":                    "overlaps one of .*a.toml",
	} {
		_, err := onSource(t, map[string]string{"a.toml": head + "edits = ['a.c:3-4']", "b.toml": text})
		require.Error(t, err, text)
		assert.Regexp(t, "b.toml: .*"+want, err.Error())
	}
}

func TestPatchesNameTheirFindingsAndSpareOtherFiles(t *testing.T) {
	repairs := map[string]string{"a.toml": head + "edits = ['a.c:3 uno();']", "b.toml": "version = 1\nsame_as = 'a'"}
	series, err := onSource(t, repairs)
	require.NoError(t, err)
	shown := []known.Match{{Providers: []string{"ucm"}, Case: "ep/free"}}
	listed := []*known.Finding{{ID: "a", Title: "One"}, {ID: "b", Title: "Two", Matches: shown}}

	foreign := fill(t, map[string]string{"series": "mine"})
	assert.ErrorContains(t, series.WritePatches(t.Context(), foreign, listed), "not empty")
	assert.ErrorContains(t, series.Build(t.Context(), foreign), "not empty")

	dir := filepath.Join(t.TempDir(), "new")
	patch := filepath.Join(dir, "0001-a.patch")
	require.NoError(t, series.WritePatches(t.Context(), dir, listed))
	text, err := os.ReadFile(patch)
	require.NoError(t, err)
	assert.Contains(t, string(text), "Finding: a (One)\nFinding: b (Two)\nCase: ep/free on ucm\n---\n")
	assert.Contains(t, string(text), "-\tone();\n+\tuno();\n")

	other, err := onSource(t, map[string]string{"c.toml": repairs["a.toml"]})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(patch, []byte("edited"), 0o644))
	assert.ErrorContains(t, other.WritePatches(t.Context(), dir, nil), "would be lost")
	require.NoError(t, os.WriteFile(patch, text, 0o644))
	require.NoError(t, other.WritePatches(t.Context(), dir, nil))
	assert.NoFileExists(t, patch)
	assert.FileExists(t, filepath.Join(dir, "0001-c.patch"))
}
