package bench

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/command/diff"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

//go:embed page.html
var pageTemplate string

//go:embed page.css
var pageStyle string

// body is what a page shows inside its frame.
type body struct {
	Notes    []string
	Changes  []diff.Change
	Sections []section
}

// section is one test: its plots, and a table for each run.
type section struct {
	Title  string
	Plots  []plot
	Titles []string
	Tables []figureTable
}

type figureTable struct {
	Caption string
	Rows    [][]string
}

func writeRunPage(w io.Writer, run *result.Run[Result], gbits, failed bool) error {
	page := report.Page{Outcome: "measured", As: result.Pass, Summary: report.Plural(len(run.Results), "size")}
	if failed {
		page.Outcome, page.As = "failed", result.Fail
	}
	return writePage(w, run, page, body{Sections: sections(gbits, labelled{results: run.Results})})
}

// WriteHTML plots both runs.
func (c *Comparison) WriteHTML(w io.Writer) error {
	page := report.Page{Outcome: "no regression", As: result.Pass}
	if n := c.Regressions(); n > 0 {
		page.Outcome, page.As = report.Plural(n, "regression"), result.Fail
	} else if c.Inconclusive() != nil {
		page.Outcome, page.As = "too few samples", result.Known
	}
	page.Summary = fmt.Sprintf("%d changed, %d unchanged. The details below are those of the new run.", len(c.Changes),
		c.Unchanged)
	return writePage(w, c.after, page, body{
		Notes: c.Notes, Changes: c.Changes, Sections: sections(false, labelled{"old", c.olds}, labelled{"new", c.news}),
	})
}

func sections(gbits bool, runs ...labelled) (all []section) {
	for _, run := range runs {
		for _, r := range run.results {
			if !slices.ContainsFunc(all, func(s section) bool { return s.Title == r.series() }) {
				all = append(all, newSection(&r, gbits, runs))
			}
		}
	}
	return all
}

// newSection gathers the results that are of the same series as like.
func newSection(like *Result, gbits bool, runs []labelled) section {
	layout, h := tableOf(like.Test, gbits), headlineOf(like.Test).inGbits(gbits)
	if like.Overhead != nil {
		layout = overheadTable(like.Test, gbits)
	}
	s := section{Title: like.series(), Titles: layout.titles()}
	var own []labelled
	for _, run := range runs {
		run.results = slices.DeleteFunc(slices.Clone(run.results), func(r Result) bool { return r.series() != s.Title })
		if len(run.results) == 0 {
			continue
		}
		first := run.results[0]
		t := figureTable{Caption: strings.TrimPrefix(fmt.Sprintf("%s: %s, %s, %s; medians of %s", run.name,
			first.Provider, first.Settings.manner(), first.Settings.queues(), report.Plural(len(first.Samples), "sample")),
			": ")}
		for _, r := range run.results {
			t.Rows = append(t.Rows, layout.cells(r.Bytes, &r.Figures))
		}
		own, s.Tables = append(own, run), append(s.Tables, t)
	}
	if s.Plots = []plot{sweepPlot(h, own)}; like.Overhead != nil {
		s.Plots = overheadPlots(h, own[0].results)
	}
	return s
}

func writePage(w io.Writer, run *result.Run[Result], page report.Page, content body) error {
	if slices.ContainsFunc(run.Environment.Providers, func(p result.ProviderInfo) bool { return p.Software }) {
		content.Notes = append(slices.Clone(content.Notes), softwareNote)
	}
	var html strings.Builder
	err := template.Must(template.New("bench").Funcs(report.TemplateFuncs).Parse(pageTemplate)).Execute(&html, content)
	if err != nil {
		return err
	}
	page.Body, page.Style = template.HTML(html.String()), template.CSS(pageStyle)
	return report.WritePage(w, run, page)
}
