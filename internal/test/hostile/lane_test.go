//go:build hostile

package hostile

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/base/exit"
)

// soundRuns is the size of the whole lane, without the planted bugs. Signals make up what the sweeps leave.
const soundRuns = 2000

var (
	sampleSize = flag.Int("sample", 0, "make only this many runs on sound providers, and plant fewer bugs")
	seed       = flag.Uint64("seed", 1, "the seed that draws the moments and the sample")
)

func TestHostile(t *testing.T) {
	s := newSite(t)
	d := dice{rand.New(rand.NewPCG(*seed, 0)), undisturbed(t, s)}
	sound, planted := slices.Concat(limitTrials(), settingTrials()), d.plantedTrials(s.planter)
	if *sampleSize == 0 {
		sound = append(sound, d.longTrials()...)
	}
	for n := 0; len(sound) < soundRuns; n++ {
		sound = append(sound, d.signalTrial(n))
	}
	if d.Shuffle(len(sound), func(i, j int) { sound[i], sound[j] = sound[j], sound[i] }); *sampleSize > 0 {
		sound = sound[:min(*sampleSize, len(sound))]
		planted = slices.DeleteFunc(planted, func(tr trial) bool {
			return !strings.HasSuffix(tr.name, "suspend-all") || strings.Contains(tr.name, "hang,explore") // It is slow.
		})
	}

	var counting sync.Mutex
	tally := map[string]int{}
	t.Cleanup(func() {
		for _, ending := range slices.Sorted(maps.Keys(tally)) {
			t.Logf("%s: %d", ending, tally[ending])
		}
	})
	for _, tr := range slices.Concat(planted, sound) {
		t.Run(tr.name, func(t *testing.T) {
			t.Parallel()
			status, _ := tr.run(t, s)
			group, _, _ := strings.Cut(tr.name, ",")
			counting.Lock()
			defer counting.Unlock()
			tally[fmt.Sprintf("%s, exit %d", group, status)]++
		})
	}
}

// undisturbed requires each command to pass, and returns how long each took. It also fills every user's cache.
func undisturbed(t *testing.T, s *site) map[string]time.Duration {
	takes := map[string]time.Duration{}
	for n := range usersAtOnce + len(commands) {
		c := commands[n%len(commands)]
		control := trial{arguments: c.on(kinds[n%len(kinds)]), endings: map[int]string{exit.Passed: ""}}
		_, takes[c.name] = control.run(t, s)
		require.False(t, t.Failed())
	}
	t.Log("undisturbed, the commands take ", takes)
	return takes
}
