package measure

// tally follows things that are numbered from 0, and end once each. The zero value wants them in order.
type tally struct {
	// next is the first that has not ended, and early marks the later ones that have.
	next  uint64
	early []bool
}

// anyOrder is a tally for things of which at most span are under way.
func anyOrder(span uint64) tally { return tally{early: make([]bool, span)} }

// widen returns the number whose low bits a cookie holds.
func (t *tally) widen(cookie uint64) uint64 { return t.next + (cookie-t.next)&numberMask }

// mark notes the end of n. It is false if n may not end now, is not below limit, or has ended before.
func (t *tally) mark(n, limit uint64) bool {
	span := uint64(len(t.early))
	switch {
	case n >= limit:
		return false
	case n != t.next:
		if n-t.next >= span || t.early[n%span] {
			return false
		}
		t.early[n%span] = true
		return true
	}
	for t.next++; span > 0 && t.early[t.next%span]; t.next++ {
		t.early[t.next%span] = false
	}
	return true
}
