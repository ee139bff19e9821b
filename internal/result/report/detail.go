package report

import (
	"fmt"
	"strings"

	"github.com/daplharness/dtestx/internal/result"
)

// briefLines is how much of the end of a log or a trace is shown without -v.
const briefLines = 30

// Detail sets out in plain text why a case failed: its rule, each failure, each rank's command
// and log, and the command that reruns it. Unless full, it shortens long logs.
func Detail(c result.Case, full bool) string {
	d := detail{full: full}
	d.field("", "rule", c.Rule)
	d.field("", "basis", c.Basis)
	d.field("", "reason", c.Reason)
	d.field("", "blame", c.AtFault)
	if c.Flaky() {
		d.field("", "flaky", c.Rounds.String())
	}
	for _, fault := range c.Faults {
		d.field("", "fault", fmt.Sprintf("%s, fired %s", fault.Spec, Plural(fault.Fired, "time")))
	}
	for _, failure := range c.Failures {
		d.failure(failure)
	}
	d.field("", "excused", excuses(c))
	d.field("", "unchecked", strings.Join(c.Unchecked, "\n"))
	for _, log := range c.Ranks {
		d.rank(log)
	}
	d.trace(c.Trace)
	d.field("", "rerun", c.Rerun)
	return d.String()
}

type detail struct {
	strings.Builder
	full bool
}

func (d *detail) field(indent, name, value string) {
	if value == "" {
		return
	}
	label := fmt.Sprintf("%s%-*s", indent, len("rerun:  ")+2*len(indent)-1, name+":") + " "
	value = strings.ReplaceAll(Text(strings.TrimRight(value, "\n")), "\n", "\n"+strings.Repeat(" ", len(label)))
	fmt.Fprintf(d, "%s%s\n", label, value)
}

// block quotes lines behind a bar, so that none can pass for one of ours.
func (d *detail) block(text string, whole bool) {
	if text = strings.TrimRight(Text(text), "\n"); text == "" {
		return
	}
	lines := strings.Split(text, "\n")
	if extra := len(lines) - briefLines; extra > 0 && !whole {
		fmt.Fprintf(d, "  (%s left out; -v shows all)\n", Plural(extra, "earlier line"))
		lines = lines[extra:]
	}
	for _, line := range lines {
		fmt.Fprintln(d, strings.TrimRight("  | "+line, " "))
	}
}

func (d *detail) failure(f result.Failure) {
	fmt.Fprintln(d, Line(failureHeading(f)))
	d.field("  ", "expected", f.Expected)
	d.field("  ", "actual", f.Actual)
	d.field("  ", "signature", f.Signature)
	d.field("  ", "known as", f.Finding)
	d.block(f.Backtrace, true)
}

func failureHeading(f result.Failure) string {
	heading := string(f.Kind)
	if f.Rank != result.NoRank {
		heading += fmt.Sprintf(" in rank %d", f.Rank)
	}
	return heading + ": " + result.Failure{Step: f.Step, What: f.What, Signature: f.Signature}.String()
}

func (d *detail) rank(log result.RankLog) {
	heading := Line(rankName(log)) + ":"
	if strings.TrimSpace(log.Output) == "" {
		heading += " no output"
	}
	fmt.Fprintln(d, heading)
	d.field("  ", "command", log.Command)
	d.field("  ", "settings", settings(log.Settings))
	var left []string
	for _, resource := range log.Ledger {
		if resource.Left != 0 {
			left = append(left, fmt.Sprintf("%d %s", resource.Left, resource.Kind))
		}
	}
	d.field("  ", "not freed", strings.Join(left, ", "))
	d.block(log.Output, d.full)
}

func (d *detail) trace(messages []result.Message) {
	if len(messages) == 0 {
		return
	}
	var lines strings.Builder
	for _, m := range messages {
		line := fmt.Sprintf("%9.3f ms  %s -> %s  %s %s", m.Seconds*1e3, party(m.From), party(m.To), m.Name, m.Detail)
		if m.Fault != "" {
			line = strings.TrimRight(line, " ") + " [" + m.Fault + "]"
		}
		fmt.Fprintln(&lines, Line(line))
	}
	fmt.Fprintln(d, "connection messages:")
	d.block(lines.String(), d.full)
}

func party(rank int) string {
	if rank < 0 {
		return "nobody"
	}
	return fmt.Sprintf("rank %d", rank)
}
