package measure

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestPeakIsTheBestOfAllWindows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var p peak
		var posts []point
		var at time.Duration
		var posted, completed uint64
		var best float64
		for range rapid.IntRange(1, 200).Draw(t, "steps") {
			at += time.Duration(rapid.IntRange(1, 1000).Draw(t, "pause"))
			if posted == completed || rapid.Bool().Draw(t, "post") {
				p.posted(at, posted)
				posts = append(posts, point{at, posted})
				posted += rapid.Uint64Range(1, 128).Draw(t, "posted")
				continue
			}
			completed += rapid.Uint64Range(1, posted-completed).Draw(t, "completed")
			p.completed(at, completed)
			for _, post := range posts {
				best = max(best, (float64(completed)-float64(post.count))/float64(at-post.at))
			}
		}
		require.InDelta(t, best, p.best, best*1e-12)
	})
}

func TestPeakSkipsASlowStart(t *testing.T) {
	var p peak
	p.posted(0, 0)
	p.completed(time.Second, 10)
	p.posted(time.Second, 10)
	p.completed(1100*time.Millisecond, 20)
	assert.InDelta(t, 100, p.perSecond(), 1e-9)
}

func TestPeakOutlastsAFullHull(t *testing.T) {
	var p peak
	const posts = 3 * hullSize
	for i := range uint64(posts) {
		p.posted(time.Duration(i), i*i)
	}
	p.completed(posts, posts*posts)
	assert.InDelta(t, 2*posts-1, p.best, 1e-9)
}
