// Package ring runs a test of two sides on many hosts. Each host meets its two neighbours in the list,
// and one that does badly with both then meets a host that did well, which shows whose fault it was.
package ring

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/result/report"
)

// slowShare is the part of the usual score below which a pair does badly.
const slowShare = 0.75

// Match is one run between two hosts, which are given by their places in the list.
type Match[R any] struct {
	Server, Client int
	Result         R
	// Err is the run's verdict, with its exit status.
	Err error
	// Score is how fast it was, if that counts. More is better.
	Score float64
}

// Ring is a test and its hosts, of which there are three or more.
type Ring[R any] struct {
	Hosts []string
	// Play fills in a match. Matches that share no host run at once.
	Play func(ctx context.Context, m *Match[R])
	// Show words a match that passed.
	Show func(Match[R]) string
}

// Run plays the matches, shows each on out, and names the hosts that stand out. The error is a failure
// if any match failed, and otherwise says why one could not run.
func (r Ring[R]) Run(ctx context.Context, out io.Writer) (played []Match[R], standOut []string, err error) {
	var due []Match[R]
	for host := range r.Hosts {
		due = append(due, Match[R]{Server: host, Client: (host + 1) % len(r.Hosts)})
	}
	played = r.playAll(ctx, out, due)
	bad := badness(played)
	suspects, sound := r.divide(played, bad)
	if due = nil; len(sound) > 0 {
		for i, suspect := range suspects {
			due = append(due, Match[R]{Server: sound[i%len(sound)], Client: suspect})
		}
	}
	for _, m := range r.playAll(ctx, out, due) {
		if played = append(played, m); bad(m) {
			standOut = append(standOut, r.Hosts[m.Client])
		}
	}
	if ctx.Err() != nil {
		return played, nil, context.Cause(ctx)
	}
	fmt.Fprintf(out, "%d pairs of %d hosts; stands out: %s\n", len(played), len(r.Hosts),
		cmp.Or(strings.Join(standOut, ", "), "none"))
	for _, m := range played {
		if m.Err != nil && (err == nil || exit.Status(m.Err) < exit.Status(err)) {
			err = fmt.Errorf("%s: %w", r.Name(m), m.Err)
		}
	}
	return played, standOut, err
}

// Name is the two hosts of a match, as --hosts would name them.
func (r Ring[R]) Name(m Match[R]) string { return r.Hosts[m.Server] + "," + r.Hosts[m.Client] }

// playAll plays the matches in rounds, with each host in at most one at a time.
func (r Ring[R]) playAll(ctx context.Context, out io.Writer, due []Match[R]) (played []Match[R]) {
	for len(due) > 0 && ctx.Err() == nil {
		var round []Match[R]
		busy := map[int]bool{}
		due = slices.DeleteFunc(due, func(m Match[R]) bool {
			free := !busy[m.Server] && !busy[m.Client]
			if free {
				round, busy[m.Server], busy[m.Client] = append(round, m), true, true
			}
			return free
		})
		var playing sync.WaitGroup
		for i := range round {
			playing.Go(func() { r.Play(ctx, &round[i]) })
		}
		playing.Wait()
		for _, m := range round {
			line, _, _ := strings.Cut("FAILED: "+exit.Message(m.Err), "\n")
			if m.Err == nil {
				line = r.Show(m)
			}
			fmt.Fprintf(out, "%s: %s\n", r.Name(m), report.Line(line))
		}
		played = append(played, round...)
	}
	return played
}

// badness returns the test for a match that failed, or was much slower than the better quarter of these.
func badness[R any](matches []Match[R]) func(Match[R]) bool {
	scores := []float64{0}
	for _, m := range matches {
		scores = append(scores, m.Score)
	}
	slices.Sort(scores)
	usual := scores[len(scores)*3/4]
	return func(m Match[R]) bool { return m.Err != nil || m.Score < slowShare*usual }
}

// divide tells the hosts that did well in no match from the others.
func (r Ring[R]) divide(matches []Match[R], bad func(Match[R]) bool) (suspects, sound []int) {
	didWell := make([]bool, len(r.Hosts))
	for _, m := range matches {
		if !bad(m) {
			didWell[m.Server], didWell[m.Client] = true, true
		}
	}
	for host, well := range didWell {
		if well {
			sound = append(sound, host)
		} else {
			suspects = append(suspects, host)
		}
	}
	return suspects, sound
}
