package explore

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/suite/scenario"
)

const storedReplay = "testdata/version1.json"

func storedText(t *testing.T) string {
	text, err := os.ReadFile(storedReplay)
	require.NoError(t, err)
	return string(text)
}

func fileOf(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func TestVersion1StaysReadable(t *testing.T) {
	want := Replay{
		Version: 1, Provider: "soft-ucm", Signature: "play: RC server: an accepted request comes again", Reproduced: 10,
		Runs: 10,
		Scenario: scenario.Scenario{Clients: 2, Cycles: 1, Faults: []string{"duplicate:req:1"}, Sessions: []scenario.Session{
			{
				Client: 1, Private: 12, Hasty: true, End: scenario.BothDisconnect,
				Transfers: []scenario.Transfer{{Op: scenario.Write, FromServer: true, Bytes: 4097, Segments: 3}},
			},
			{Client: 2, Start: 2, UD: true, EarlyFree: true},
			{Client: 2, Start: 1, Reject: true},
		}},
	}
	pasted := strings.Replace(storedText(t), `"play: RC`, "\" play:\u00a0RC", 1)
	for _, text := range []string{storedText(t), pasted, "\ufeff" + strings.ReplaceAll(storedText(t), "\n", "\r\n")} {
		got, err := ReadReplay(fileOf(t, text))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	var written strings.Builder
	require.NoError(t, want.write(&written))
	assert.Equal(t, storedText(t), written.String())
}

func TestABadReplayIsRefusedWithItsCause(t *testing.T) {
	for _, c := range []struct{ from, to, says string }{
		{`"version": 1`, `"version": 2`, "it has version 2"},
		{`"version": 1,`, ``, "it has no version"},
		{`"runs": 10,`, `"runs": 10`, "line 7"},
		{`"hasty"`, `"hastey"`, `unknown field "hastey"`},
		{`4097`, `"4097"`, "line 21: scenario.sessions.transfers.bytes cannot be a JSON string"},
		{`4097`, `65537`, "session 1: bytes is 65537; it must be from 1 to 65536"},
		{`4097`, `2`, "segments is 3; it must be from 1 to 2"},
		{`"write"`, `"fetch-add"`, "an atomic's bytes is 4097"},
		{`"write"`, `"poke"`, `the op "poke"`},
		{`"clients": 2`, `"clients": 17`, "clients is 17"},
		{`"clients": 2`, `"clients": 1`, "session 2: client is 2"},
		{`"cycles": 1`, `"cycles": 0`, "cycles is 0"},
		{`"start": 2`, `"start": -1`, "start is -1"},
		{`"private": 12`, `"private": 49`, "private is 49"},
		{`both disconnect`, `nobody`, `unknown end "nobody"`},
		{`"private": 12`, `"reject": true`, "nothing can follow"},
		{`"early_free"`, `"hasty"`, "not for UD"},
		{`"ud": true,`, ``, "for UD only"},
		{`duplicate:req:1`, `duplicate:what`, "what"},
		{`duplicate:req:1`, `fail:alloc:1`, "is no wire fault"},
		{"\n}\n", "\n}\n{}", "after top-level value"},
		{"\n}\n", "\n}" + strings.Repeat(" ", maxReplaySize), "the limit is 1 MiB"},
	} {
		require.Contains(t, storedText(t), c.from)
		path := fileOf(t, strings.Replace(storedText(t), c.from, c.to, 1))
		_, err := ReadReplay(path)
		assert.ErrorContains(t, err, c.says)
		assert.ErrorContains(t, err, path)
	}
}
