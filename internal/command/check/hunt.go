package check

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/known"
	"github.com/daplharness/dtestx/internal/suite"
)

// Hunt makes a run ask whether one known finding is still there. Its failures are then excused nowhere.
type Hunt struct {
	Finding *known.Finding
	// Repeat, unless it is 0, is how often each case runs. Otherwise a race gets the rounds that its rate needs.
	Repeat int

	// seen holds the names of the subjects that have shown it.
	seen sync.Map
}

// Select returns the cases that can show the finding on any of the providers, and the most rounds that one needs.
func (h *Hunt) Select(providers []harness.Provider) (cases []suite.Case, rounds int, err error) {
	for _, c := range suite.All() {
		most := 0
		for _, provider := range providers {
			most = max(most, h.rounds(provider, c))
		}
		if rounds = max(rounds, most); most > 0 {
			cases = append(cases, c)
		}
	}
	if len(cases) == 0 {
		err = exit.CannotRunf("--finding %s: no case shows it on these providers and builds; it is known on %s",
			h.Finding.ID, h.Finding.Where())
	}
	return cases, rounds, err
}

// Narrow leaves a plan that has a Hunt, and its subjects, with the cases of the finding.
func (p *Plan) Narrow() (err error) {
	var providers []harness.Provider
	for _, subject := range p.Subjects {
		providers = append(providers, subject.Targets[0].Provider)
	}
	p.Cases, p.Repeat, err = p.Hunt.Select(providers)
	return err
}

// rounds is 0 for a case that cannot show the finding. One that lists no case may show in any.
func (h *Hunt) rounds(provider harness.Provider, c suite.Case) int {
	rounds := h.Finding.Rounds(provider, c.Name)
	if h.Finding.OnlyInPassing(provider) && !c.Thorough {
		rounds = 1
	}
	if rounds > 0 && h.Repeat > 0 {
		return h.Repeat
	}
	return rounds
}

// wants reports whether a run of a case can still tell anything. A nil Hunt wants all.
func (h *Hunt) wants(subject *Subject, c suite.Case, round int) bool {
	if h == nil {
		return true
	}
	provider := subject.Targets[0].Provider
	_, seen := h.seen.Load(subject.Name)
	searching := round >= max(h.Repeat, 1) || h.Finding.OnlyInPassing(provider)
	return round < h.rounds(provider, c) && (!seen || !searching)
}

// expose takes the finding's excuse away from a judged case.
func (h *Hunt) expose(c *result.Case) {
	if h != nil && h.Finding.Expose(c) {
		h.seen.Store(c.Provider, true)
	}
}

// tried returns the subjects on which a case could have shown the finding.
func (p *Plan) tried(results []result.Case) (names []string) {
	for _, c := range results {
		if p.Known.Conclusive(c) && !slices.Contains(names, c.Provider) {
			names = append(names, c.Provider)
		}
	}
	return names
}

// concludeHunt writes the answer, and revises the status of the run.
func (p *Plan) concludeHunt(out io.Writer, results []result.Case, status error) error {
	h := p.Hunt
	var there, gone []string
	for _, name := range p.tried(results) {
		if _, seen := h.seen.Load(name); seen {
			there = append(there, name)
		} else {
			gone = append(gone, name)
		}
	}
	answer := "is fixed on " + strings.Join(gone, ", ")
	switch {
	case len(there) > 0 && len(gone) > 0:
		answer = fmt.Sprintf("is still there on %s; it did not show on %s", strings.Join(there, ", "),
			strings.Join(gone, ", "))
	case len(there) > 0:
		answer = "is still there on " + strings.Join(there, ", ")
	case exit.Status(status) == exit.Failed:
		answer = "did not show, but its cases fail in another way, which may hide it"
	case status != nil:
		return status
	case len(gone) == 0:
		return exit.CannotRunf("--finding %s: other known findings stop its cases before it could show", h.Finding.ID)
	}
	fmt.Fprintf(out, "finding %s %s\n", h.Finding.ID, answer)
	return status
}

// withdrawals returns the findings that the run has shown to be fixed.
func (p *Plan) withdrawals(run *result.Run[result.Case]) []known.Withdrawal {
	switch {
	case p.Known == nil || run.Partial:
		return nil
	case p.Hunt == nil:
		var usual []string
		for _, c := range suite.All() {
			if !c.Thorough {
				usual = append(usual, c.Name)
			}
		}
		return p.Known.Fixed(run, usual)
	case p.Status(run.Results...) != nil || len(p.tried(run.Results)) == 0:
		return nil
	}
	var providers []harness.Provider
	for _, name := range p.tried(run.Results) {
		info, _ := run.Environment.Provider(name)
		providers = append(providers, info.Provider)
	}
	return []known.Withdrawal{p.Hunt.Finding.Withdrawal(providers)}
}
