package known

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func listOf(count int, format string) string {
	var items []string
	for i := range count {
		items = append(items, fmt.Sprintf(format, i))
	}
	return strings.Join(items, "")
}

func TestAFilePastALimitIsRefusedCheaply(t *testing.T) {
	const many, deep = 500_000, "known.toml:7: it nests too deep"
	cases := "case = [" + listOf(1000, "'a/b%d',") + "]\n"
	for text, want := range map[string]string{
		definition + "case = " + strings.Repeat("[", many):                     deep,
		definition + "case = " + strings.Repeat("{a=", many):                   deep,
		definition + strings.Repeat("a.", many) + "a = 1":                      deep,
		definition + "[" + strings.Repeat(`"a" . `, many) + "a]":               deep,
		definition + `case = ["""a"""", '#', "\"#", ` + strings.Repeat("[", 9): deep,

		definition + "case = [" + strings.Repeat("1,", many):        "known.toml:7: it has too many keys and values",
		definition + "case = [" + listOf(1001, "'a/b%d',") + "]":    "known.toml:2: finding number 1: case: a list may have",
		"version = 2\n" + listOf(10_001, "[[finding]]\nid='f%d'\n"): "known.toml:20002: it has more than 10000 findings",

		definition + "signature = 'a'\n" + cases + strings.Repeat("[[finding.match]]\n", 9000): "too many pairs",

		definition + "signature = '" + strings.Repeat("a ", many) + "'\n" + cases: "MiB of text",
	} {
		var before, after runtime.MemStats
		path := saved(t, text)
		runtime.ReadMemStats(&before)
		_, err := Load(path)
		runtime.ReadMemStats(&after)
		assert.ErrorContains(t, err, want, "%.200s", text)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(256<<20), "%.200s", text)
	}
}

func TestAMistakeIsPlacedInItsOwnFinding(t *testing.T) {
	const sound = "[[finding]]\nid = 'later'\ntitle = 't'\nreason = '''\n[[finding]]\n'''\n" +
		"providers = 'ucm'\nceiling = 1\n" + oneMatch
	for text, want := range map[string]string{
		definition + oneMatch + "ceiling = 'two'\n" + sound:   "known.toml:2: finding number 1: ceiling: incompatible types",
		definition + oneMatch + sound + "cieling = 2":         `known.toml:19: unknown key "finding.cieling"`,
		"version = 2\n" + sound + "[[finding]]\nid = 'ghost'": `known.toml:12: finding "ghost": it has no title`,
		"version = 2\n" + sound + "[[finding]]\n":             "known.toml:12: finding number 2 has no id",
		"version = 2\n[[offer]]\n[[offer]]\nhas = 'wings'":    "known.toml:3: offer number 2",
	} {
		_, err := Load(saved(t, text))
		assert.ErrorContains(t, err, want, text)
	}
}

// FuzzKnown holds that any text is refused under the file's name, or can be used to judge.
func FuzzKnown(f *testing.F) {
	for _, path := range []string{sample, "testdata/version2.toml", "offers.toml"} {
		text, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(string(text))
	}
	f.Add(definition + `match = [{case = "a/bcd*", signature = "x y: z \\* w: *", rate = 0.5}]`)
	f.Add(definition + "a.b.c = [[{d = '''\n'''}]]\n[[finding.match]]\neverywhere = true")
	f.Fuzz(func(t *testing.T, text string) {
		set := &Set{}
		if err := set.addFile("my.toml", []byte(text)); err != nil {
			require.Regexp(t, `^my\.toml[: ]`, err.Error())
			return
		}
		set.Offers(ucm)
		judged(set, ucm, "ud/ah-free", leak(0))
	})
}
