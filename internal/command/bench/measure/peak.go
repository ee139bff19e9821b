package measure

import "time"

// hullSize is a power of two. A hull gets that long only if the rate of posting rises that many times
// in a row with no completion to match. The oldest start is then dropped, which can only lower the peak.
const hullSize = 1024

// peak finds the best rate over any window from a post to a later completion, in constant time for each.
//
// Each post is a point (time, transfers posted before it), and each completion a point (time,
// transfers completed). A window's rate is the slope between its two points, so the best start for a
// completion lies on the lower convex hull of the posts. A start that loses to its successor once can
// never again give a new best.
type peak struct {
	hull        [hullSize]point
	first, next uint
	// best is in transfers a nanosecond.
	best float64
}

type point struct {
	at    time.Duration
	count uint64
}

func slope(from, to point) float64 {
	return float64(int64(to.count-from.count)) / float64(max(to.at-from.at, 1))
}

func (p *peak) reset() { p.first, p.next, p.best = 0, 0, 0 }

func (p *peak) start(i uint) point { return p.hull[i%hullSize] }

func (p *peak) posted(at time.Duration, before uint64) {
	post := point{at, before}
	for p.next-p.first >= 2 && slope(p.start(p.next-2), p.start(p.next-1)) >= slope(p.start(p.next-2), post) {
		p.next--
	}
	if p.next-p.first == hullSize {
		p.first++
	}
	p.hull[p.next%hullSize] = post
	p.next++
}

func (p *peak) completed(at time.Duration, total uint64) {
	end := point{at, total}
	for p.next-p.first >= 2 && slope(p.start(p.first), end) <= slope(p.start(p.first+1), end) {
		p.first++
	}
	p.best = max(p.best, slope(p.start(p.first), end))
}

func (p *peak) perSecond() float64 { return p.best * float64(time.Second) }
