package balance

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// A job of a thousand ranks must still give a report that can be read. The JSON has everything.
const (
	maxNotesShown     = 20
	maxProcessesShown = 3
)

// WriteText writes the whole report: what was seen, the table, the residue, the notes and the findings.
func (r Report) WriteText(w io.Writer) error {
	var text strings.Builder
	text.WriteString(r.Seen() + "\n")
	r.table(&text)
	writeFindings(&text, "residue", r.Residue)
	for _, note := range r.Notes[:min(len(r.Notes), maxNotesShown)] {
		fmt.Fprintf(&text, "note: %s\n", note)
	}
	if more := len(r.Notes) - maxNotesShown; more > 0 {
		fmt.Fprintf(&text, "note: and %d more\n", more)
	}
	writeFindings(&text, "FINDING", r.Findings)
	_, err := io.WriteString(w, text.String())
	return err
}

// WriteTable writes the short form: the table and the findings.
func (r Report) WriteTable(w io.Writer) error {
	var text strings.Builder
	r.table(&text)
	writeFindings(&text, "FINDING", r.Findings)
	_, err := io.WriteString(w, text.String())
	return err
}

// Seen says in one line how many processes, and which providers and devices, the ledger saw.
func (r Report) Seen() string {
	line := fmt.Sprintf("ledger: saw %s, of which %d opened a device", plural(int64(r.Processes), "process", "processes"),
		r.Users)
	if len(r.Hosts) > 1 {
		line += fmt.Sprintf(", on %d hosts", len(r.Hosts))
	}
	if len(r.Devices) > 0 {
		line += "; device " + strings.Join(r.Devices, ", ")
	}
	if len(r.Providers) > 0 {
		line += "; provider " + strings.Join(r.Providers, ", ")
	}
	var libraries []string
	for _, path := range r.Libraries {
		libraries = append(libraries, filepath.Base(path))
	}
	if len(libraries) == 0 {
		return line + "; no DAT provider"
	}
	return line + "; library " + strings.Join(libraries, ", ")
}

func (r Report) table(text *strings.Builder) {
	if len(r.Table) == 0 {
		return
	}
	fmt.Fprintf(text, "  %-20s %10s %10s %10s %10s\n", "", "made", "freed", "peak", "left")
	for _, row := range r.Table {
		fmt.Fprintf(text, "  %-20s %10d %10d %10d %10d", nouns[row.Resource]+"s", row.Made, row.Freed, row.Peak, row.Live)
		if row.Deferred > 0 {
			fmt.Fprintf(text, "  (%d deferred: still live after ah_free)", row.Deferred)
		}
		text.WriteString("\n")
	}
}

func writeFindings(text *strings.Builder, label string, findings []Finding) {
	for _, finding := range findings {
		lines := strings.Split(finding.Text, "\n")
		fmt.Fprintf(text, "%s: %s%s\n", label, lines[0], finding.amount())
		for _, line := range lines[1:] {
			fmt.Fprintf(text, "    %s\n", line)
		}
		shown := finding.Processes[:min(len(finding.Processes), maxProcessesShown)]
		fmt.Fprintf(text, "    in %s", strings.Join(shown, ", "))
		if more := len(finding.Processes) - len(shown); more > 0 {
			fmt.Fprintf(text, " and %d more", more)
		}
		text.WriteString("\n")
	}
}

func (f Finding) amount() string {
	switch {
	case f.Bytes == 0 || f.Count <= 0:
		return times(f.Count)
	case f.Bytes%f.Count == 0:
		return fmt.Sprintf(" (%d of %d bytes)", f.Count, f.Bytes/f.Count)
	}
	return fmt.Sprintf(" (%d, %d bytes in all)", f.Count, f.Bytes)
}
