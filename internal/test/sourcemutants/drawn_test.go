//go:build mutants

package sourcemutants

import (
	"flag"
	"fmt"
	"hash/crc32"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sync/errgroup"

	"github.com/daplharness/dtestx/internal/test/cmutate"
	"github.com/daplharness/dtestx/internal/test/daplsource"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed that draws the mutants")
	count  = flag.Int("draws", 100, "how many mutants to draw for each provider")
	target = flag.Float64("target", 95, "the percentage of visible mutants that must be caught")
)

// listedSuspects is how many cases try a mutant that is listed as invisible, to test the reason.
const listedSuspects = 64

// mutant is one change of one site.
type mutant struct {
	cmutate.Change
	site *site
}

// draw yields mutants without repeats: a line at random, then a kind that it allows, then a change of that kind.
func (s *subject) draw() iter.Seq[mutant] {
	var parsed []cmutate.Site
	for _, site := range s.sites {
		parsed = append(parsed, site.Site)
	}
	constants := cmutate.FindConstants(parsed)
	var lines [][]mutant
	index := map[string]int{}
	for _, site := range s.sites {
		for _, change := range site.Changes(constants) {
			place := fmt.Sprint(site.file, ":", change.Line)
			if _, seen := index[place]; !seen {
				index[place], lines = len(lines), append(lines, nil)
			}
			lines[index[place]] = append(lines[index[place]], mutant{change, site})
		}
	}
	random := rand.New(rand.NewPCG(*seed, uint64(crc32.ChecksumIEEE([]byte(s.name)))))
	return func(yield func(mutant) bool) {
		for _, i := range random.Perm(len(lines)) {
			var byKind [][]mutant
			for _, kind := range cmutate.Kinds {
				if of := slices.DeleteFunc(slices.Clone(lines[i]), func(m mutant) bool { return m.Kind != kind }); len(of) > 0 {
					byKind = append(byKind, of)
				}
			}
			if of := byKind[random.IntN(len(byKind))]; !yield(of[random.IntN(len(of))]) {
				return
			}
		}
	}
}

func (m mutant) String() string {
	text := fmt.Sprintf("%s:%d %s %s", m.site.file, m.Line, m.site.Function, m.Kind)
	if m.Kind != cmutate.Delete && !strings.HasPrefix(m.Text, "!(") {
		text += " to " + m.Text
	}
	return text
}

// score counts the mutants of a provider.
type score struct{ caught, invisible, missed int }

// adjusted is the percentage of the visible mutants that were caught.
func (s score) adjusted() float64 {
	return 100 - 100*float64(s.missed)/float64(max(1, s.caught+s.missed))
}

func (s score) String() string {
	all := s.caught + s.invisible + s.missed
	return fmt.Sprintf("%d caught, %d invisible, %d missed: %.1f%% of all, %.1f%% of the visible",
		s.caught, s.invisible, s.missed, 100*float64(s.caught)/float64(max(1, all)), s.adjusted())
}

func chosenProviders() []string {
	return slices.DeleteFunc(strings.Split(*providers, ","), func(name string) bool { return name == registry })
}

// TestDrawn tries the mutants of a seed.
func TestDrawn(t *testing.T) {
	l, listed := openLane(t), loadInvisibles(t)
	for _, name := range chosenProviders() {
		s := l.newSubject(t, name)
		var total score
		var hunts errgroup.Group
		hunts.SetLimit(*atOnce)
		left := *count
		for m := range s.draw() {
			if left == 0 {
				break
			}
			reason := listed.reason(name, m.site, m.Change)
			edit := daplsource.Edit{File: m.site.file, From: m.From, To: m.To, Text: m.Text}
			try, err := l.plant(t, s, []daplsource.Edit{edit}, func() []string {
				suspects := s.suspects([]*site{m.site})
				if reason != "" {
					return suspects[:min(len(suspects), listedSuspects)]
				}
				return suspects
			})
			if err != nil {
				continue
			}
			left--
			hunts.Go(func() error {
				outcome := try()
				l.mu.Lock()
				defer l.mu.Unlock()
				total.add(t, name+" "+m.String(), outcome, reason)
				return nil
			})
		}
		_ = hunts.Wait()
		fmt.Printf("%s, seed %d: %s\n", name, *seed, total)
		assert.GreaterOrEqual(t, total.adjusted(), *target, "%s: too many mutants were missed", name)
	}
}

// add counts and prints one outcome. The reason is why the mutant is listed as invisible, if it is.
func (s *score) add(t *testing.T, name string, outcome trial, reason string) {
	switch {
	case outcome.Fate == caught:
		s.caught++
		fmt.Printf("caught    %s: %s\n", name, outcome.Detail)
		if reason != "" {
			t.Errorf("%s was caught, so this reason is wrong: %s", name, reason)
		}
	case reason != "":
		s.invisible++
		fmt.Printf("invisible %s: %s\n", name, reason)
	default:
		s.missed++
		fmt.Printf("MISSED    %s: %s %s\n", name, outcome.Fate, outcome.Detail)
	}
}
