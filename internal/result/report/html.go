package report

import (
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/result"
)

// matrix is the cases by providers.
type matrix struct {
	Columns []column
	Areas   []*area
	// Filters are the verdicts that occur.
	Filters []share
	Flaky   int
	// Causes are shared by many cases, and Attention lists the rows that fail the run in other ways.
	Causes    []cause
	Attention []*row
}

type column struct {
	Name   string
	Shares []share
}

type share struct {
	Verdict result.Verdict
	Count   int
}

type area struct {
	Name string
	Rows []*row
}

type row struct {
	Name, Rule, Basis string
	// Cells has one entry for each column; nil where the case did not run.
	Cells []*result.Case
	// Tags are the row's verdicts, for the filters.
	Tags  string
	Fails bool
}

// WriteHTML writes the run as one page with the case-by-provider matrix.
func WriteHTML(w io.Writer, run *result.Run[result.Case]) error {
	cases := settled(run)
	var body strings.Builder
	if err := templates().ExecuteTemplate(&body, "matrix.html", newMatrix(run, cases)); err != nil {
		return err
	}
	tally := result.Count(cases)
	page := Page{
		Summary: fmt.Sprintf("%s in %.1f s", Plural(len(cases), "result"), run.Seconds),
		Body:    template.HTML(body.String()),
		Style:   template.CSS(pageFile("matrix.css")),
		Script:  template.JS(pageFile("matrix.js")),
	}
	if len(cases) > 0 {
		page.Summary += ": " + tally.String()
	}
	for _, fact := range summaryFacts(cases) {
		page.Summary += "; " + fact.Name + ": " + fact.Value
	}
	if run.Strict {
		page.Summary += "; known findings fail this run"
	}
	page.Outcome, page.As = outcome(run, tally)
	return WritePage(w, run, page)
}

// newMatrix takes cases that are sorted by name.
func newMatrix(run *result.Run[result.Case], cases []result.Case) matrix {
	providers := result.ProviderNames(run)
	m := matrix{Filters: shares(cases), Flaky: countFlaky(cases)}
	for _, name := range providers {
		m.Columns = append(m.Columns, column{name, shares(casesOf(name, cases))})
	}
	var others []result.Case
	m.Causes, others = sharedCauses(cases, run.Strict)
	apart := map[string]bool{}
	for _, c := range others {
		apart[c.Case] = true
	}
	var current *row
	for i := range cases {
		c := &cases[i]
		if len(m.Areas) == 0 || m.Areas[len(m.Areas)-1].Name != c.Area() {
			m.Areas = append(m.Areas, &area{Name: c.Area()})
		}
		if current == nil || current.Name != c.Case {
			current = &row{Name: c.Case, Rule: c.Rule, Basis: c.Basis, Cells: make([]*result.Case, len(providers))}
			last := m.Areas[len(m.Areas)-1]
			last.Rows = append(last.Rows, current)
		}
		current.Cells[slices.Index(providers, c.Provider)] = c
		current.Tags += " " + string(c.Verdict)
		if c.Flaky() {
			current.Tags += " flaky"
		}
		if apart[c.Case] && !current.Fails {
			current.Fails = true
			m.Attention = append(m.Attention, current)
		}
	}
	return m
}

func shares(cases []result.Case) []share {
	tally := result.Count(cases)
	var all []share
	for _, verdict := range result.Verdicts {
		if tally[verdict] > 0 {
			all = append(all, share{verdict, tally[verdict]})
		}
	}
	return all
}
