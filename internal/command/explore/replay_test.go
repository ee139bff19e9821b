package explore

import (
	"bytes"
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
		{`"hasty"`, `"hastey"`, `line 25: unknown field "hastey"`},
		{`"private": 12,`, `"private": 12, "Private": 3,`, "private is given twice, first in line"},
		{`"runs": 10,`, `"profile": "big",`, `line 6: unknown device profile "big"`},
		{`"cycles": 1,`, ``, "line 7: cycles is 0"},
		{`4097`, strings.Repeat("[", 5000) + strings.Repeat("]", 5000), "line 21: scenario.sessions.1.transfers.1.bytes"},
		{`4097`, strings.Repeat("[", 500_000), "line 21: invalid character '[' exceeded max depth"},
		{`"sessions": [`, `"sessions": [` + strings.Repeat("{},", 300_000), "line 13: scenario.sessions has more than 64"},
		{`duplicate:req:1`, `drop:req`, "line 11: drop:req: a sound provider may give up"},
		{`duplicate:req:1`, `drop:cm:5%`, "more than 4 messages are lost"},
		{`duplicate:req:1`, `drop:req:1-3", "drop:rep:1-2`, "more than 4 messages are lost"},
		{`duplicate:req:1`, `delay:data:1:for=1s`, "or data for 450ms"},
		{`duplicate:req:1`, `delay:req:1:for=1h`, "held for more than 2s"},
		{`duplicate:req:1`, `error:req:1`, "errors in data only"},
		{`duplicate:req:1`, `port-down:req:1`, "would fail a sound provider too"},
		{`duplicate:req:1`, `drop:req:1:from=3`, "there is no rank 3"},
		{`4097`, `"4097"`, "line 21: scenario.sessions.transfers.bytes cannot be a JSON string"},
		{`4097`, `65537`, "session 1: bytes is 65537; it must be from 1 to 65536"},
		{`4097`, `2`, "segments is 3; it must be from 1 to 2"},
		{`"write"`, `"fetch-add"`, "an atomic's bytes is 4097"},
		{`"transfers": [`, `"transfers": [{"op": "fetch-add", "bytes": 8, "segments": 2},`, "line 17: session 1: segments"},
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

// FuzzReplay holds that any text is refused, or is a replay that can be stored and read again.
func FuzzReplay(f *testing.F) {
	stored, err := os.ReadFile(storedReplay)
	require.NoError(f, err)
	f.Add(stored)
	f.Add([]byte(`{"version":1,"scenario":{"clients":1,"cycles":1,"faults":["drop:req:1-2,delay:data:3:for=5ms"],` +
		`"sessions":[{"client":1,"ud":true,"transfers":[{"op":"send","bytes":1,"segments":1}]},null]}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		replay, err := parseReplay(text)
		if err != nil {
			return
		}
		require.NoError(t, replay.Scenario.Validate())
		var first, second bytes.Buffer
		require.NoError(t, replay.write(&first))
		again, err := parseReplay(first.Bytes())
		require.NoError(t, err)
		require.NoError(t, again.write(&second))
		require.Equal(t, first.String(), second.String())
	})
}
