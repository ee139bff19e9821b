package report

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/schollz/progressbar/v3"

	"github.com/daplharness/dtestx/internal/result"
)

// Terminal is the view of a run as it happens. Its methods may be called concurrently.
//
// Unless it is verbose it shows no reason, rule or log of a case that does not fail the run,
// since those hold DAT error names for which people search the output.
type Terminal struct {
	// Advice, if set, is shown ahead of the tally.
	Advice string

	mu      sync.Mutex
	out     io.Writer
	palette Palette
	verbose bool
	strict  bool
	bar     *progressbar.ProgressBar
	failed  int
	// alike counts the failures of each cause so far.
	alike map[string]int
}

// NewTerminal returns a view that prints to out. If verbose, it has a line for every case.
func NewTerminal(out io.Writer, verbose bool) *Terminal {
	return &Terminal{alike: map[string]int{}, out: out, palette: PaletteFor(out), verbose: verbose}
}

// Begin prints where the run takes place. If progress is a terminal, a bar there counts up to
// total results.
func (t *Terminal) Begin(run *result.Run[result.Case], total int, progress io.Writer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.strict = run.Strict
	env := run.Environment
	heading := fmt.Sprintf("dtestx %s on %s, %s", env.Version, env.Host, env.Kernel)
	if run.Seed != 0 {
		heading += fmt.Sprintf(", seed %d", run.Seed)
	}
	fmt.Fprintln(t.out, Line(heading))
	for _, provider := range env.Providers {
		fmt.Fprintln(t.out, ProviderLine(provider))
	}
	fmt.Fprintln(t.out)
	if total > 0 && IsTerminal(progress) {
		t.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(progress), progressbar.OptionSetWidth(30),
			progressbar.OptionShowCount(), progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish(),
			progressbar.OptionSetTheme(progressbar.ThemeASCII))
	}
}

// Add shows a case that has finished and been judged.
func (t *Terminal) Add(c result.Case) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fails := c.Verdict.Fails(t.strict)
	if fails {
		t.alike[causeOf(c)]++
	}
	if fails && t.alike[causeOf(c)] < manyAlike || t.verbose {
		t.clearBar()
		line := t.caseLine(c)
		if c.Reason != "" {
			line += ": " + Line(c.Reason+unchecked(c))
		}
		fmt.Fprintln(t.out, line)
	}
	if t.bar == nil {
		return
	}
	if fails {
		t.failed++
		t.bar.Describe(fmt.Sprintf("%d failed", t.failed))
	}
	_ = t.bar.Add(1)
}

// End repeats the failures in full, names the flaky and the fixed cases, and prints the tally.
func (t *Terminal) End(run *result.Run[result.Case]) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clearBar()
	t.bar = nil
	cases := settled(run)
	tally := result.Count(cases)
	if t.verbose || tally.Fails(run.Strict) {
		fmt.Fprintln(t.out)
	}
	shared, others := sharedCauses(cases, run.Strict)
	for _, c := range others {
		fmt.Fprintf(t.out, "=== %s\n%s\n", t.caseLine(c), indent(Detail(c, t.verbose)))
	}
	for _, cause := range shared {
		fmt.Fprintf(t.out, "=== %d cases fail alike on %s\n    The shortest: %s\n%s\n", cause.Count, Line(cause.Text),
			t.caseLine(cause.Shortest), indent(Detail(cause.Shortest, t.verbose)))
	}
	t.remarks(cases)
	if t.Advice != "" {
		fmt.Fprintln(t.out, Text(t.Advice))
	}
	for _, fact := range summaryFacts(cases) {
		fmt.Fprintf(t.out, "%s: %s\n", fact.Name, fact.Value)
	}
	t.providerTallies(result.ProviderNames(run), cases)
	fmt.Fprintln(t.out, t.summary(run, cases, tally))
}

func (t *Terminal) clearBar() {
	if t.bar != nil {
		_ = t.bar.Clear()
	}
}

func (t *Terminal) caseLine(c result.Case) string {
	return fmt.Sprintf("%s %s on %s %s", t.palette.Verdict(c.Verdict), Line(c.Case), Line(c.Provider),
		t.palette.Paint(Dim, fmt.Sprintf("(%.2f s)", c.Seconds)))
}

func (t *Terminal) remarks(cases []result.Case) {
	var lines []string
	for _, c := range cases {
		var label, remark string
		switch {
		case c.Flaky():
			label, remark = t.palette.Paint(Yellow, "FLAKY"), c.Rounds.String()
		case c.Verdict == result.Fixed:
			var ids []string
			for _, finding := range c.Findings {
				if !finding.Intermittent {
					ids = append(ids, finding.ID)
				}
			}
			label, remark = t.palette.Verdict(c.Verdict), "no longer shows "+strings.Join(ids, ", ")
		default:
			continue
		}
		lines = append(lines, label+" "+Line(fmt.Sprintf("%s on %s: %s", c.Case, c.Provider, remark)))
	}
	if len(lines) > 0 {
		fmt.Fprintf(t.out, "%s\n\n", strings.Join(lines, "\n"))
	}
}

func (t *Terminal) providerTallies(providers []string, cases []result.Case) {
	if len(providers) < 2 {
		return
	}
	width := 0
	for _, name := range providers {
		width = max(width, len(Line(name)))
	}
	for _, name := range providers {
		tally := result.Count(casesOf(name, cases)).String()
		if tally == "" {
			tally = "not run"
		}
		fmt.Fprintf(t.out, "%-*s  %s\n", width, Line(name), tally)
	}
}

func (t *Terminal) summary(run *result.Run[result.Case], cases []result.Case, tally result.Tally) string {
	word, as := outcome(run, tally)
	colour := map[result.Verdict]Colour{result.Pass: Green, result.Known: Yellow, result.Fail: Red}[as]
	headline := t.palette.Paint(colour, strings.ToUpper(word))
	line := fmt.Sprintf("%s: %s in %.1f s", headline, Plural(len(cases), "result"), run.Seconds)
	if len(cases) > 0 {
		line += ": " + tally.String()
	}
	if n := countFlaky(cases); n > 0 {
		line += fmt.Sprintf("; %d flaky", n)
	}
	if run.Strict && tally[result.Known] > 0 {
		line += "; --strict fails known findings"
	}
	if run.Partial {
		line += "; " + Line(stopped(run))
	}
	return line
}

func countFlaky(cases []result.Case) (n int) {
	for i := range cases {
		if cases[i].Flaky() {
			n++
		}
	}
	return n
}

func indent(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString("    " + line)
	}
	return out.String()
}
