package mesh

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/report"
)

// shownLines is how many failures of a phase, or losses, the text lists. The files have them all.
const shownLines = 20

// Facts are the figures of a mesh, in words.
func (r *Result) Facts() []report.Fact {
	hosts := map[string]bool{}
	for _, rank := range r.Ranks {
		hosts[rank.Host] = true
	}
	size := len(r.Ranks)
	facts := []report.Fact{
		{Name: "ranks", Value: fmt.Sprintf("%d on %s", size, report.Plural(len(hosts), "host"))},
		{Name: "resolutions", Value: fmt.Sprintf("%d of %d", r.Resolutions, size*(size-1))},
	}
	if r.RC {
		facts[1] = report.Fact{Name: "connections", Value: fmt.Sprintf("%d of %d", r.Resolutions/2, size*(size-1)/2)}
	}
	for _, c := range r.Culprits {
		facts = append(facts, report.Fact{Name: "culprit", Value: c.Name + ", with " + report.Plural(c.Pairs, "failed pair")})
	}
	for _, c := range r.Lossy {
		facts = append(facts, report.Fact{Name: "loses datagrams", Value: c.Name + ", in " + report.Plural(c.Pairs, "pair")})
	}
	if slices.ContainsFunc(r.Ranks, func(rank Rank) bool { return rank.Figures == nil }) {
		return facts
	}
	spread := func(name, format string, figure func(*Figures) float64) {
		values := make([]float64, size)
		for i, rank := range r.Ranks {
			values[i] = figure(rank.Figures)
		}
		slices.Sort(values)
		facts = append(facts, report.Fact{Name: name,
			Value: fmt.Sprintf("median "+format+", most "+format, values[size/2], values[size-1])})
	}
	spread("wire-up time", "%.3f s", func(f *Figures) float64 { return f.WireUpSeconds })
	spread("CPU time a rank", "%.3f s", func(f *Figures) float64 { return f.CPUSeconds })
	spread("provider heap a peer", "%.0f B", func(f *Figures) float64 { return f.HeapPerPeer })
	spread("resident memory a rank", "%.1f MiB", func(f *Figures) float64 { return float64(f.PeakRSS) / (1 << 20) })
	lost := 0
	for _, loss := range r.Losses {
		lost += loss.Datagrams
	}
	if !r.RC {
		facts = append(facts, report.Fact{Name: "datagrams lost and resent", Value: fmt.Sprint(lost)})
	}
	if r.Counter != nil {
		facts = append(facts, report.Fact{Name: "counter",
			Value: fmt.Sprintf("%#x, expected %#x", r.Counter.Actual, r.Counter.Expected)})
	}
	return facts
}

// Summary is the verdict on one line.
func (r *Result) Summary() string {
	var names []string
	for _, c := range r.Culprits {
		names = append(names, c.Name)
	}
	switch {
	case r.failed && len(r.FailedPairs) > 0:
		return report.Line(fmt.Sprintf("FAILED: look at %s. First: %s", strings.Join(names, "; "), r.Reason))
	case r.failed:
		return "FAILED: " + report.Line(r.Reason)
	case r.stopped != "":
		return "STOPPED: " + report.Line(r.stopped)
	case r.Verdict == result.Known:
		return "KNOWN: " + report.Line(r.Reason)
	}
	return fmt.Sprintf("PASSED: a mesh of %d ranks in %.1f s", len(r.Ranks), r.Seconds)
}

// Describe words a failure, with the rank or the pair that it belongs to.
func (r *Result) Describe(f result.Failure) string {
	if f.Step == "" {
		return f.String()
	}
	return fmt.Sprintf("rank %d on %s: %v", f.Rank, r.Ranks[f.Rank].Host, f)
}

func (r *Result) pairName(from, to int) string {
	return fmt.Sprintf("rank %d on %s to rank %d on %s", from, r.Ranks[from].Host, to, r.Ranks[to].Host)
}

// WriteText writes the result for a reader.
func (r *Result) WriteText(w io.Writer, providers []result.ProviderInfo) error {
	var text strings.Builder
	for _, provider := range providers {
		fmt.Fprintln(&text, report.ProviderLine(provider))
	}
	for _, fact := range r.Facts() {
		fmt.Fprintf(&text, "  %-26s %s\n", fact.Name, report.Line(fact.Value))
	}
	var lines []string
	for _, loss := range r.Losses {
		lines = append(lines, fmt.Sprintf("%s lost %s", r.pairName(loss.From, loss.To),
			report.Plural(loss.Datagrams, "datagram")))
	}
	writeSome(&text, lines)
	palette := report.PaletteFor(w)
	for _, phase := range r.Phases {
		fmt.Fprintf(&text, "%s %s\n", palette.Verdict(phase.Verdict), phase.Case)
		lines = nil
		if phase.Verdict == result.Skip {
			lines = []string{phase.Reason}
		}
		for _, failure := range phase.Failures {
			lines = append(lines, r.Describe(failure))
		}
		writeSome(&text, lines)
	}
	if at := slices.IndexFunc(r.Ranks, func(rank Rank) bool { return rank.Output != "" }); at >= 0 {
		fmt.Fprintf(&text, "output of rank %d:\n%s\n", at, report.Text(strings.TrimSpace(r.Ranks[at].Output)))
	}
	fmt.Fprintln(&text, r.Summary())
	_, err := io.WriteString(w, text.String())
	return err
}

func writeSome(text *strings.Builder, lines []string) {
	for _, line := range lines[:min(len(lines), shownLines)] {
		fmt.Fprintln(text, "     ", report.Text(line))
	}
	if len(lines) > shownLines {
		fmt.Fprintf(text, "      and %d more\n", len(lines)-shownLines)
	}
}
