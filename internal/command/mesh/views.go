package mesh

import (
	_ "embed"
	"html/template"
	"io"
	"strings"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

//go:embed page.html
var pageTemplate string

//go:embed page.css
var pageStyle string

// views are the report files of a run that has its one result.
func views(run *result.Run[Result]) report.Views {
	r := &run.Results[0]
	return report.Views{
		Run:   run,
		JUnit: func(w io.Writer) error { return report.WriteJUnit(w, result.WithResults(run, r.Phases)) },
		HTML:  func(w io.Writer) error { return writePage(w, run, r) },
	}
}

func writePage(w io.Writer, run *result.Run[Result], r *Result) error {
	page, err := template.New("mesh").Funcs(report.TemplateFuncs).Parse(pageTemplate)
	if err != nil {
		return err
	}
	var body strings.Builder
	err = page.Execute(&body, struct {
		*Result
		Map heatMap
	}{r, newHeatMap(r)})
	if err != nil {
		return err
	}
	outcome, summary, _ := strings.Cut(r.Summary(), ": ")
	return report.WritePage(w, run, report.Page{
		Outcome: outcome, As: r.Verdict, Summary: summary, Body: template.HTML(body.String()), Style: template.CSS(pageStyle),
	})
}
