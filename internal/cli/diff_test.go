package cli

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/command/diff"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func TestDiffCommand(t *testing.T) {
	sample, err := os.ReadFile("../result/testdata/schema1.json")
	require.NoError(t, err)
	edited := func(replacements ...string) string {
		path := t.TempDir() + "/run.json"
		require.NoError(t, os.WriteFile(path, []byte(strings.NewReplacer(replacements...).Replace(string(sample))), 0o600))
		return path
	}
	old, grown := edited(), edited(`"peak ah": 2`, `"peak ah": 3`)
	for _, test := range []struct {
		args   []string
		status int
		says   string
	}{
		{[]string{old, edited("\n", " \r\n")}, 0, "no regression: 3 still failing, 5 unchanged"},
		{[]string{old, edited("soft-ucm", "candidate")}, 0, "provider: soft-ucm -> candidate"},
		{[]string{old, grown}, 1, "ud/ah-free on soft-scm: peak ah grew from 2 to 3"},
		{[]string{old, grown, "--run", "^atomic/"}, 0, "no regression"},
		{[]string{old, old, "--match", "soft-ucm=soft-scm"}, 1, "atomic/wrap on soft-scm: pass -> fail"},
		{[]string{old}, 2, "needs two files"},
		{[]string{old, old + ".absent"}, 2, "no such file"},
		{[]string{old, edited(`"schema": 1`, `"schema": 2`)}, 2, "use a newer dtestx"},
		{[]string{old, edited(`"command": "check"`, `"command": "bench"`)}, 2, "cannot be compared"},
		{[]string{old, grown, "--json", old}, 2, "would replace"},
	} {
		ran := testenv.Dtestx(t, append([]string{"diff"}, test.args...)...)
		assert.Equal(t, test.status, ran.Status, ran)
		assert.Contains(t, ran.String(), test.says)
	}

	var run result.Run[diff.Change]
	require.NoError(t, json.Unmarshal([]byte(testenv.Dtestx(t, "diff", "--json", "-", old, grown).Stdout), &run))
	assert.Contains(t, run.Results, diff.Change{Trend: diff.Worse, Provider: "soft-scm", Subject: "ud/ah-free",
		Detail: "peak ah grew from 2 to 3"})
}
