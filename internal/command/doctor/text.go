package doctor

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/device"
	"github.com/daplharness/dtestx/internal/host/diagnose"
)

// page collects lines, and keeps control characters out of them.
type page struct{ strings.Builder }

func (p *page) linef(format string, args ...any) {
	p.WriteString(strings.TrimRight(diagnose.Printable(fmt.Sprintf(format, args...)), " ") + "\n")
}

func (p *page) heading(title string) { p.WriteString("\n" + title + "\n") }

func (p *page) finding(indent string, finding *diagnose.Finding) {
	for line := range strings.Lines(finding.Error()) {
		p.linef("%s%s", indent, strings.TrimSuffix(line, "\n"))
	}
}

// WriteText writes the reports for a reader. Of several hosts, identical ones are shown once.
func WriteText(w io.Writer, reports ...Report) error {
	var p page
	if len(reports) == 1 && reports[0].Error == "" {
		p.report(reports[0])
	} else {
		p.cluster(reports)
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) cluster(reports []Report) {
	var odd []string
	for i, group := range Fold(reports) {
		hosts := strings.Join(group.Hosts, ", ")
		if i > 0 {
			p.linef("")
		}
		switch {
		case group.Report.Error != "":
			p.linef("== not examined: %s", hosts)
			for line := range strings.SplitSeq(group.Report.Error, "\n") {
				p.linef("  %s", line)
			}
		case i == 0:
			p.linef("== %s alike: %s", count(len(group.Hosts), "host", "hosts"), hosts)
			p.report(group.Report)
			continue
		default:
			p.linef("== odd: %s", hosts)
			for _, d := range group.Differences {
				p.linef("  %s", d.What)
				p.linef("    here:  %s", cmp.Or(d.Here, "none"))
				p.linef("    usual: %s", cmp.Or(d.Usual, "none"))
			}
			p.linef("")
			p.report(group.Report)
		}
		odd = append(odd, group.Hosts...)
	}
	usable := len(slices.DeleteFunc(slices.Clone(reports), func(r Report) bool { return !r.Usable() }))
	p.linef("")
	p.linef("%d of %s with a usable entry; odd: %s", usable, count(len(reports), "host", "hosts"),
		cmp.Or(strings.Join(odd, ", "), "none"))
}

func (p *page) report(r Report) {
	origin := ""
	if r.Registry.Override {
		origin = " (from " + datconf.OverrideVariable + ")"
	}
	p.linef("dat.conf  %s%s", cmp.Or(r.Registry.Path, "none"), origin)
	p.linef("libdat2   %s", r.DATLibrary)
	p.linef("memlock   %s", memlockText(r.Memlock))
	for _, name := range slices.Sorted(maps.Keys(r.Settings)) {
		p.linef("setting   %s=%s", name, r.Settings[name])
	}
	p.devices(r)
	p.heading("Entries")
	p.entries(r.Entries)
	p.heading("Built in, on the software fabric")
	p.entries(r.Soft)
	p.findings("Problems", r.Problems)
	p.findings("Notes", r.Notes)

	p.linef("")
	p.linef("%d of %s usable, %s", len(withVerdict(r.Entries, Usable)), count(len(r.Entries), "entry", "entries"),
		count(r.ProblemCount(), "problem", "problems"))
	if soft := names(withVerdict(r.Soft, Usable)); !r.Usable() && len(soft) > 0 {
		p.linef("These need no hardware and no dat.conf: %s. Try %s.", strings.Join(soft, ", "),
			diagnose.Command("pair -P "+soft[0]))
	}
}

func (p *page) devices(r Report) {
	if r.Software {
		p.heading("Devices (software)")
	} else {
		p.heading("Devices")
	}
	if len(r.Devices) == 0 {
		p.linef("  none")
	}
	for _, dev := range r.Devices {
		if dev.Error != "" {
			p.linef("  %s  %s", dev.Name, dev.Error)
		}
		for _, port := range dev.Ports {
			p.linef("  %s  %s, %s, LID %d, MTU %d", portName(dev, port), port.State, port.LinkLayer, port.LID, port.MTU)
		}
	}
}

// nameColumn is the widest that the column of names gets for the sake of one long name.
const nameColumn = 32

// fewAbsent is the most absent entries that are named.
const fewAbsent = 3

func (p *page) entries(entries []Entry) {
	if len(entries) == 0 {
		p.linef("  none")
	}
	shown, width := withVerdict(entries, Usable, Crash, Hang, Unusable), 0
	for _, entry := range shown {
		width = min(nameColumn, max(width, len(entry.Name)))
	}
	for _, entry := range shown {
		abilities := ""
		if entry.Verdict == Usable {
			abilities = ", " + entry.Abilities.String()
		}
		kind := string(entry.Kind)
		if entry.Kind == harness.Unknown {
			kind = entry.Library
		}
		p.linef("  %-8s  %-*s  %s on %q%s", entry.Verdict, width, entry.Name, kind, entry.Device, abilities)
		for _, finding := range entry.Findings {
			p.finding("    ", finding)
		}
		for line := range strings.Lines(entry.Output) {
			p.linef("    | %s", strings.TrimSpace(strings.ReplaceAll(line, "\t", " ")))
		}
	}
	if absent := withVerdict(entries, Absent); len(absent) > 0 {
		which := fmt.Sprintf("%d entries", len(absent))
		if len(absent) <= fewAbsent {
			which = strings.Join(names(absent), ", ")
		}
		p.linef("  %-8s  %s: this host has no %s", Absent, which, diagnose.List(lacking(absent)))
	}
}

// lacking returns the devices that absent entries ask for.
func lacking(absent []Entry) []string {
	var devices []string
	for _, entry := range absent {
		if name := entry.Findings[0].Lacks; !slices.Contains(devices, name) {
			devices = append(devices, name)
		}
	}
	return devices
}

func (p *page) findings(title string, findings []*diagnose.Finding) {
	if len(findings) > 0 {
		p.heading(title)
	}
	for _, finding := range findings {
		p.finding("  ", finding)
	}
}

func (a *Abilities) String() string {
	if a.ExtensionVersion == 0 {
		return "no extensions"
	}
	return fmt.Sprintf("extension version %d: %s", a.ExtensionVersion, cmp.Or(strings.Join(a.Features, ", "), "none"))
}

func headline(finding *diagnose.Finding) string {
	return (&diagnose.Finding{Where: finding.Where, Cause: finding.Cause}).Error()
}

func portName(dev device.Device, port device.Port) string {
	return fmt.Sprintf("%s port %d", dev.Name, port.Number)
}

func memlockText(limit *uint64) string {
	if limit == nil {
		return "unlimited"
	}
	return fmt.Sprintf("%d KiB", *limit>>10)
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
