// Package diff says what got worse, better, new or gone between two runs.
package diff

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

// Trend is the direction of a change.
type Trend string

// The trends. Worse and Gone are regressions.
const (
	Worse   Trend = "worse"
	Gone    Trend = "gone"
	Failing Trend = "still failing"
	Better  Trend = "better"
	New     Trend = "new"
)

var sections = []struct {
	trend  Trend
	colour report.Colour
}{{Better, report.Green}, {New, report.Cyan}, {Failing, report.Yellow}, {Gone, report.Red}, {Worse, report.Red}}

// Regression reports whether a change of this trend fails the diff.
func (t Trend) Regression() bool { return t == Worse || t == Gone }

// Change is one difference between two runs.
type Change struct {
	Trend Trend `json:"trend"`
	// Provider is the name in the new run, if it is there.
	Provider string `json:"provider"`
	// Subject is a case, or whatever else the command measures.
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
}

// Report is the comparison of two runs.
type Report struct {
	// Notes say how the runs' circumstances differ.
	Notes     []string
	Changes   []Change
	Unchanged int
}

// Regressions counts the changes that fail the diff.
func (r *Report) Regressions() (n int) {
	for _, change := range r.Changes {
		if change.Trend.Regression() {
			n++
		}
	}
	return n
}

// WriteText prints the changes by trend, with the regressions last, above a one-line tally.
func (r *Report) WriteText(w io.Writer) error {
	palette := report.PaletteFor(w)
	var out strings.Builder
	for _, note := range r.Notes {
		fmt.Fprintln(&out, report.Line(note))
	}
	var tally []string
	for _, section := range sections {
		var lines []string
		for _, c := range r.Changes {
			if c.Trend == section.trend {
				lines = append(lines, report.Line(fmt.Sprintf("  %s on %s: %s", c.Subject, c.Provider, c.Detail)))
			}
		}
		if len(lines) > 0 {
			fmt.Fprintf(&out, "\n%s\n%s\n", palette.Paint(section.colour, strings.ToUpper(string(section.trend))),
				strings.Join(lines, "\n"))
			tally = append(tally, fmt.Sprintf("%d %s", len(lines), section.trend))
		}
	}
	verdict := palette.Paint(report.Green, "no regression")
	if n := r.Regressions(); n > 0 {
		verdict = palette.Paint(report.Red, report.Plural(n, "regression"))
	}
	tally = append(tally, fmt.Sprintf("%d unchanged", r.Unchanged))
	fmt.Fprintf(&out, "\n%s: %s\n", verdict, strings.Join(tally, ", "))
	_, err := io.WriteString(w, strings.TrimLeft(out.String(), "\n"))
	return err
}

// Notes says which run is partial, and what differs in the machines and in each pair's builds.
func Notes[R any](before, after *result.Run[R], pairs []Pair) []string {
	var notes []string
	differs := func(what, was, is string) {
		if was != is && was != "" && is != "" {
			notes = append(notes, fmt.Sprintf("%s: %s -> %s", what, was, is))
		}
	}
	was, is := before.Environment, after.Environment
	differs("dtestx", was.Version, is.Version)
	differs("host", was.Host, is.Host)
	differs("kernel", was.Kernel, is.Kernel)
	for _, pair := range pairs {
		differs("provider", pair.Old, pair.New)
		a, _ := was.Provider(pair.Old)
		b, _ := is.Provider(pair.New)
		differs(pair.New+" library", a.Path, b.Path)
		differs(pair.New+" build", a.BuildID, b.BuildID)
		differs(pair.New+" device", a.Device, b.Device)
		differs(pair.New+" libdat2 build", a.DATBuildID, b.DATBuildID)
	}
	differs("stopped", cmp.Or(before.Stopped, "no"), cmp.Or(after.Stopped, "no"))
	if before.Partial {
		notes = append(notes, "the old run is partial: what it did not reach counts as new")
	}
	if after.Partial {
		notes = append(notes, "the new run is partial: what it did not reach counts as gone")
	}
	return notes
}
