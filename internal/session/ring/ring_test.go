package ring

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/internal/base/exit"
)

// run has one letter for each host: x fails, s is slow, and . is sound.
func run(t *testing.T, hosts string) (standOut []string, err error) {
	r := Ring[struct{}]{Show: func(Match[struct{}]) string { return "" }}
	for i := range hosts {
		r.Hosts = append(r.Hosts, fmt.Sprint(i))
	}
	busy := make([]sync.Mutex, len(hosts))
	r.Play = func(_ context.Context, m *Match[struct{}]) {
		m.Score = 100 + float64(m.Server)
		for _, host := range []int{m.Server, m.Client} {
			if assert.True(t, busy[host].TryLock(), "a host is in two matches at once") {
				defer busy[host].Unlock()
			}
			switch hosts[host] {
			case 'x':
				m.Err = exit.Failf("broken")
			case 's':
				m.Score /= 2
			}
		}
	}
	_, standOut, err = r.Run(t.Context(), io.Discard)
	return standOut, err
}

func TestOnlyTheHostsAtFaultStandOut(t *testing.T) {
	for hosts, want := range map[string][]string{
		"...": nil, ".x.": {"1"}, "s..": {"0"}, "...s": {"3"}, "x....": {"0"}, ".x.x...": {"1", "3"},
		"..ss....x": {"2", "3", "8"}, "xxxx": nil,
	} {
		standOut, err := run(t, hosts)
		assert.ElementsMatch(t, want, standOut, hosts)
		assert.Equal(t, strings.Contains(hosts, "x"), exit.Status(err) == exit.Failed, hosts)
	}
}
