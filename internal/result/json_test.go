package result

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readCases(t *testing.T, text string) (*Run[Case], error) {
	path := filepath.Join(t.TempDir(), "run.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	return DecodeCases(file)
}

// The sample stays as it is: a key that is renamed or dropped breaks this test, as it would users.
func TestSchema1IsReadAndWrittenBack(t *testing.T) {
	sample, err := os.ReadFile("testdata/schema1.json")
	require.NoError(t, err)
	for _, text := range []string{string(sample), "\ufeff\r\n" + strings.ReplaceAll(string(sample), "\n", " \t\r\n")} {
		run, err := readCases(t, text)
		require.NoError(t, err)
		assert.Equal(t, uint64(math.MaxUint64), run.Seed)
		var written bytes.Buffer
		require.NoError(t, run.WriteJSON(&written))
		assert.JSONEq(t, string(sample), written.String())
	}
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "not a result file",
		"<testsuites/>":                     "not a result file",
		`{"results":[]}`:                    `no "schema"`,
		`{"schema":1}`:                      `no "results"`,
		`{"schema":2,"results":"reshaped"}`: "has schema 2, and this dtestx reads up to 1",
		"{\"schema\":1,\n\"results\":[":     "run.json:2: not valid JSON",
		`{"schema":1,"results":[]}{}`:       "not valid JSON",
		`{"schema":1,"results":[null]}`:     `result 1 lacks its "provider"`,
		`{"schema":1,"results":[{"provider":"p","case":"c","verdict":"ok"}]}`: `verdict "ok"`,

		"{\"schema\":1,\"results\":[\n\n{\"seconds\":\"1\"}]}": `run.json:3: "results.seconds" cannot be a JSON string`,
	} {
		_, err := readCases(t, text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAFileWithFewerKeysNewKeysAndBlanksIsRead(t *testing.T) {
	const text = `{"schema":1,"later":1,"results":[{"provider":"p","case":"c ","verdict":" pass ","later":[]}]}`
	run, err := readCases(t, text)
	require.NoError(t, err)
	assert.Equal(t, "check", run.Command)
	assert.Equal(t, []Case{{Provider: "p", Case: "c", Verdict: Pass}}, run.Results)
}

func TestAFigureThatIsNotFiniteIsLeftOut(t *testing.T) {
	var written bytes.Buffer
	run := Run[Case]{Results: []Case{{Figures: Figures{"ratio": math.NaN(), "peak": 3}}}}
	require.NoError(t, run.WriteJSON(&written))
	assert.Contains(t, written.String(), `"peak": 3`)
	assert.NotContains(t, written.String(), "ratio")
}
