package ledger_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func realRecord(t *testing.T) []byte {
	cmd, dir := child(t, "soft-ucm")
	require.Zero(t, testenv.Run(t, cmd).Status)
	paths, err := filepath.Glob(filepath.Join(dir, "*.ledger"))
	require.NoError(t, err)
	require.Len(t, paths, 1)
	data, err := os.ReadFile(paths[0])
	require.NoError(t, err)
	return data
}

func readAs(t *testing.T, name string, data []byte) ([]ledger.Record, error) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	return ledger.ReadDir(dir)
}

func TestReadDirNamesWhatIsWrongWithAFile(t *testing.T) {
	good := realRecord(t)
	newer := slices.Clone(good)
	newer[len("DTXLEDGR")]++
	for message, data := range map[string][]byte{
		"not a ledger record":      []byte("{}\n"),
		"cut short":                good[:len(good)-1],
		"but this dtestx reads":    newer,
		"longer than a record can": append(slices.Clone(good), 0),
	} {
		_, err := readAs(t, "a.ledger", data)
		assert.ErrorContains(t, err, "a.ledger: ")
		assert.ErrorContains(t, err, message)
	}
	_, err := readAs(t, "a.ledger.lost", nil)
	assert.ErrorContains(t, err, "could not write its record")

	records, err := readAs(t, "a.ledger", nil)
	assert.NoError(t, err, "a process may be killed just as it creates its record")
	assert.Empty(t, records)
}

// A process can scribble on its own record.
func TestScribbledRecordStaysHarmless(t *testing.T) {
	const header = 16
	data, random := realRecord(t), rand.New(rand.NewPCG(1, 2))
	for range 12 {
		for range 20000 {
			data[header+random.IntN(len(data)-header)] = byte(random.Uint32())
		}
		records, err := readAs(t, "a.ledger", data)
		require.NoError(t, err)
		var text strings.Builder
		require.NoError(t, balance.Of(records).WriteText(&text))
		assert.NotContains(t, text.String(), "\x1b")
		_, err = json.Marshal(records)
		assert.NoError(t, err)
	}
}
