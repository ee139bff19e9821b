package scenario

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line is parsed later, and wins.
	os.Exit(m.Run())
}

var wide = Scope{Clients: 3, Sessions: 12, UD: true, DataFaults: true, CMFaults: true}

func drawScenario(t *rapid.T, mostSessions int) (Scenario, Scope) {
	scope := Scope{
		Clients:  rapid.IntRange(1, MaxClients).Draw(t, "clients"),
		Sessions: rapid.IntRange(1, mostSessions).Draw(t, "sessions"),
		UD:       rapid.Bool().Draw(t, "ud"), DataFaults: rapid.Bool().Draw(t, "data faults"),
		CMFaults: rapid.Bool().Draw(t, "CM faults"),
	}
	return Generate(rapid.Uint64().Draw(t, "seed"), rapid.Uint64().Draw(t, "number"), scope), scope
}

func TestGeneratedScenariosAreValidAndInScope(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, scope := drawScenario(t, MaxSessions)
		require.NoError(t, s.Validate())
		assert.LessOrEqual(t, s.Clients, scope.Clients)
		assert.LessOrEqual(t, len(s.Sessions), scope.Sessions)
		assert.True(t, scope.UD || !s.HasUD())
		for _, spec := range s.Faults {
			assert.True(t, pick(strings.Contains(spec, ":data"), scope.DataFaults, scope.CMFaults), spec)
		}
	})
}

func TestTheSeedAndTheNumberDecideTheScenario(t *testing.T) {
	assert.Equal(t, Generate(7, 3, wide), Generate(7, 3, wide))
	assert.NotEqual(t, Generate(7, 3, wide), Generate(8, 3, wide))
	assert.NotEqual(t, Generate(7, 3, wide), Generate(7, 4, wide))
}

func TestGenerateReachesEverything(t *testing.T) {
	var text strings.Builder
	for number := range uint64(200) {
		text.WriteString(Generate(1, number, wide).String())
	}
	for _, word := range []string{
		"resolves", "is rejected", "cm_free at once", "without waiting", "client disconnects", "client 3",
		"drop:", "duplicate:", "delay:", "reorder:", "error:data", ":req", ":rep", ":rtu", ":rej", ":dreq", ":drep",
	} {
		assert.True(t, strings.Contains(text.String(), word), word)
	}
	for _, op := range ops {
		assert.True(t, strings.Contains(text.String(), "server "+string(op)+" "), op)
	}
	for _, ending := range endings {
		assert.True(t, strings.Contains(text.String(), string(ending)), ending)
	}
}
