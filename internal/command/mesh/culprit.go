package mesh

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/daplharness/dtestx/internal/session/rendezvous"
)

// maxCulprits is how many are named. Past that the list of failed pairs says as much.
const maxCulprits = 32

// Culprit is something whose failure would explain failed pairs.
type Culprit struct {
	// Kind is "rank", "host", "link", or "all" if no pair works.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Ranks are those of a rank or a host, or at one end of a link. Others are those at its other end.
	Ranks  []int `json:"ranks"`
	Others []int `json:"other_ranks,omitempty"`
	// Pairs counts the pairs that it explains, and no culprit before it.
	Pairs int `json:"pairs"`
}

// pair is two ranks, the lower first.
type pair [2]int

func pairOf(a, b int) pair { return pair{min(a, b), max(a, b)} }

// covers reports whether a pair's traffic passes through the culprit.
func (c Culprit) covers(p pair) bool {
	has := func(ranks []int, rank int) bool { _, found := slices.BinarySearch(ranks, rank); return found }
	first, second := has(c.Ranks, p[0]), has(c.Ranks, p[1])
	if c.Kind == "link" {
		return first && has(c.Others, p[1]) || second && has(c.Others, p[0])
	}
	return first || second
}

// lineup finds culprits among ranks.
type lineup struct {
	// places names the host of each rank.
	places []string
	// failed are the pairs that are yet to be explained. Of candidates that explain equally many, one
	// that also covers every hint wins.
	failed, hints []pair
}

// blame explains the failed pairs, first by the ranks that are known to be broken. It then takes
// whatever explains the most, and of those that explain as many the one that accuses the fewest pairs.
func (l lineup) blame(broken []int) []Culprit {
	slices.SortFunc(l.failed, func(a, b pair) int { return slices.Compare(a[:], b[:]) })
	l.failed = slices.Compact(l.failed)
	culprits, size := []Culprit{}, len(l.places)
	convict := func(c Culprit) {
		before := len(l.failed)
		l.failed = slices.DeleteFunc(l.failed, c.covers)
		c.Pairs = before - len(l.failed)
		culprits = append(culprits, c)
	}
	if size > 2 && len(broken) == 0 && len(l.failed) == size*(size-1)/2 {
		convict(Culprit{Kind: "all", Name: "every rank", Ranks: l.ranksWhere(func(int) bool { return true })})
	}
	for _, rank := range broken[:min(len(broken), maxCulprits)] {
		convict(l.rank(rank))
	}
	for len(l.failed) > 0 && len(culprits) < maxCulprits {
		convict(slices.MaxFunc(l.candidates(), func(a, b Culprit) int { return slices.Compare(l.merit(a), l.merit(b)) }))
	}
	return culprits
}

func (l lineup) merit(c Culprit) []int {
	explained, hinted, accused := 0, 1, len(c.Ranks)*cmp.Or(len(c.Others), len(l.places)-len(c.Ranks))
	for _, p := range l.failed {
		if c.covers(p) {
			explained++
		}
	}
	if slices.ContainsFunc(l.hints, func(p pair) bool { return !c.covers(p) }) {
		hinted = 0
	}
	return []int{explained, hinted, -accused}
}

// candidates are what lies on the path of one failed pair of the rank that has the most.
func (l lineup) candidates() []Culprit {
	partners := make([][]int, len(l.places))
	for _, p := range l.failed {
		partners[p[0]], partners[p[1]] = append(partners[p[0]], p[1]), append(partners[p[1]], p[0])
	}
	worst := 0
	for rank := range partners {
		if len(partners[rank]) > len(partners[worst]) {
			worst = rank
		}
	}
	other := partners[worst][0]
	near, far := l.host(worst), l.host(other)
	var candidates []Culprit
	if near.Name != far.Name && len(near.Ranks)+len(far.Ranks) > 2 {
		candidates = append(candidates, between(near, far))
	}
	candidates = append(candidates, between(l.rank(worst), l.rank(other)), l.rank(worst), l.rank(other))
	for _, host := range []Culprit{near, far} {
		if len(host.Ranks) > 1 && len(host.Ranks) < len(l.places) {
			candidates = append(candidates, host)
		}
	}
	// A partition: two groups, each of which works within, and of which no rank reaches the other.
	alike := func(rank int) []int {
		return l.ranksWhere(func(r int) bool { return slices.Equal(partners[r], partners[rank]) })
	}
	if ours, theirs := alike(worst), alike(other); len(ours) > 1 && len(theirs) > 1 {
		candidates = append(candidates, between(group(ours), group(theirs)))
	}
	return candidates
}

func (l lineup) ranksWhere(wanted func(rank int) bool) (ranks []int) {
	for rank := range l.places {
		if wanted(rank) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

func (l lineup) rank(rank int) Culprit {
	return Culprit{Kind: "rank", Name: fmt.Sprintf("rank %d on %s", rank, l.places[rank]), Ranks: []int{rank}}
}

func (l lineup) host(rank int) Culprit {
	ranks := l.ranksWhere(func(r int) bool { return l.places[r] == l.places[rank] })
	return Culprit{Kind: "host", Name: fmt.Sprintf("%s (%s)", l.places[rank], rendezvous.NameRanks(ranks)), Ranks: ranks}
}

func group(ranks []int) Culprit { return Culprit{Name: rendezvous.NameRanks(ranks), Ranks: ranks} }

func between(a, b Culprit) Culprit {
	if a.Ranks[0] > b.Ranks[0] {
		a, b = b, a
	}
	return Culprit{Kind: "link", Name: "the link between " + a.Name + " and " + b.Name, Ranks: a.Ranks, Others: b.Ranks}
}

// accuse names the culprits of a result. places names the host of each rank.
func (r *Result) accuse(places []string, broken []int) {
	var failed, lossy []pair
	for _, p := range r.FailedPairs {
		if p.From != p.To {
			failed = append(failed, pairOf(p.From, p.To))
		}
	}
	for _, loss := range r.Losses {
		lossy = append(lossy, pairOf(loss.From, loss.To))
	}
	r.Culprits = lineup{places, failed, lossy}.blame(broken)
	r.Lossy = lineup{places: places, failed: lossy}.blame(nil)
}
