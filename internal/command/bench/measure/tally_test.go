package measure

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/daplharness/dtestx/ucm"
)

func TestTallyTakesEachNumberOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span := rapid.Uint64Range(0, 5).Draw(t, "span")
		tally, ended, next := anyOrder(span), map[uint64]bool{}, uint64(0)
		for range 50 {
			n, limit := rapid.Uint64Range(0, next+7).Draw(t, "n"), next+rapid.Uint64Range(0, 7).Draw(t, "begun")
			allowed := n >= next && n < limit && !ended[n] && n < next+max(span, 1)
			require.Equal(t, allowed, tally.mark(n, limit))
			for ended[n] = ended[n] || allowed; ended[next]; {
				next++
			}
			require.Equal(t, next, tally.next)
		}
	})
}

func TestReorderedMessagesAreEachVerifiedOnce(t *testing.T) {
	deliver := func(size int, numbers ...uint64) error {
		p := &path{Side: &Side{plan: Plan{Verify: true}}, unordered: true, round: round{size: size},
			lanes: []lane{{arrived: anyOrder(8)}}, target: buffer{bytes: make([]byte, size)}}
		for _, n := range numbers {
			pattern(ucm.Client, &p.lanes[0], n).Fill(p.target.bytes)
			if err := p.checkDelivered(&p.lanes[0], 0); err != nil {
				return err
			}
			p.lanes[0].received++
		}
		return p.checkWhole()
	}
	for _, size := range []int{1, 2, 100} {
		assert.NoError(t, deliver(size, 2, 0, 3, 1))
		assert.ErrorIs(t, deliver(size, 2, 0, 2, 1), ErrCorrupt, "twice")
		assert.ErrorIs(t, deliver(size, 2, 0, 3), ErrCorrupt, "one is missing")
		assert.ErrorIs(t, deliver(size, 0, 100), ErrCorrupt, "never sent")
	}
}
