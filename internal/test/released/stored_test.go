package released

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// dtestx runs a command line, split at blanks, with more arguments, and demands an exit status.
func dtestx(t *testing.T, status int, line string, more ...string) string {
	t.Helper()
	ran := testenv.Dtestx(t, append(strings.Fields(line), more...)...)
	require.Equal(t, status, ran.Status, "%s", ran)
	return ran.String()
}

// keysOf lists each key in a JSON file, with its path and the type of its value.
func keysOf(t *testing.T, path string) (keys []string) {
	var walk func(at string, value any)
	walk = func(at string, value any) {
		keys = append(keys, fmt.Sprintf("%s: %T", at, value))
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				walk(at+"."+key, member)
			}
		case []any:
			for _, element := range value {
				walk(at+"[]", element)
			}
		}
	}
	var document any
	require.NoError(t, json.Unmarshal([]byte(read(t, path)), &document))
	walk("", document)
	slices.Sort(keys)
	return slices.Compact(keys)
}

func TestAStoredResultComparesWithANewOneThatHasItsKeys(t *testing.T) {
	for _, run := range []struct {
		line   string
		status int
		says   string
	}{
		{"check -P soft-ucm --run ^(handle/strerror-types|ext/counters)$ --known off",
			exit.Failed, "1 still failing, 1 unchanged"},
		{"pair", exit.Passed, "1 unchanged"},
		{"bench write-bw --pair -s 64 -n 10 --count 2", exit.Passed, "1 unchanged"}, // Two samples show no change.
	} {
		name := strings.Fields(run.line)[0] + ".json"
		t.Run(name, func(t *testing.T) {
			stored, fresh := filepath.Join("testdata", name), filepath.Join(t.TempDir(), name)
			dtestx(t, run.status, run.line, "--json", fresh)
			assert.Contains(t, dtestx(t, exit.Passed, "diff", stored, fresh), run.says)
			assert.Empty(t, missing(keysOf(t, stored), keysOf(t, fresh)))
		})
	}
}

const checkTypes = "check -P soft-ucm --run ^handle/strerror-types$"

func TestAStoredDraftStillAccountsForItsFailures(t *testing.T) {
	assert.Contains(t, dtestx(t, exit.Passed, checkTypes+" --known off --known testdata/draft.toml"), "1 known")
}

func TestAUsersFileStillExtendsAndWithdraws(t *testing.T) {
	const both = "check -P soft-ucm --run ^handle/strerror-(sub)?types$"
	assert.Contains(t, dtestx(t, exit.Passed, both), "2 known")
	assert.Contains(t, dtestx(t, exit.Failed, both+" --known testdata/site.toml"), "1 known, 1 fail")
}

// Withdrawing an id that is gone would do nothing, in silence. Extending it is an error.
func TestEveryFindingIDCanStillBeExtended(t *testing.T) {
	ids := recorded(t, "finding-ids.txt", func(checkout string) (ids []string) {
		page := read(t, filepath.Join(checkout, "docs", "findings.md"))
		for _, heading := range regexp.MustCompile(`(?m)^## ([a-z0-9-]+)$`).FindAllStringSubmatch(page, -1) {
			ids = append(ids, heading[1])
		}
		return ids
	})
	extending := func(ids string) string {
		text, path := "version = 1\n", filepath.Join(t.TempDir(), "site.toml")
		for id := range strings.FieldsSeq(ids) {
			text += fmt.Sprintf("[[finding]]\nid = %q\ncase = 'site/own'\nsignature = 'step: what: %[1]s'\n", id)
		}
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	dtestx(t, exit.Passed, checkTypes, "--known", extending(ids))
	assert.Contains(t, dtestx(t, exit.CannotRun, checkTypes, "--known", extending("never-released")), "never-released")
}

func TestAStoredReplayStillShowsItsFailure(t *testing.T) {
	output := dtestx(t, exit.Failed, "explore --replay testdata/replay.json --repeat 1 --known off")
	assert.Contains(t, output, "play: RC server: a rejected request comes again")
}

// These samples have every form of their formats, and their packages' tests check what is read.
func TestTheFullSamplesAreAccepted(t *testing.T) {
	const results = "../../result/testdata/schema1.json"
	dtestx(t, exit.Passed, "diff", results, results)
	dtestx(t, exit.Passed, checkTypes, "--known", "../../result/known/testdata/version1.toml")
	ran := testenv.Dtestx(t, "explore", "--repeat", "1", "--replay", "../../command/explore/testdata/version1.json")
	assert.Contains(t, []int{exit.Passed, exit.Failed}, ran.Status, "%s", ran)
}
