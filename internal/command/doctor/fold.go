package doctor

import (
	"fmt"
	"maps"
	"slices"
)

// Group is the hosts that are alike in all but their names, LIDs and addresses.
type Group struct {
	Hosts []string
	// Report is that of the first host.
	Report Report
	// Differences set the group apart from the first group.
	Differences []Difference
}

// Difference is one fact in which odd hosts differ. A value is "" where there is no such thing.
type Difference struct{ What, Here, Usual string }

// Fold groups identical hosts. The largest group of hosts that could be examined comes first, and
// counts as usual; between two of one size, the one with a usable entry does.
func Fold(reports []Report) []Group {
	var groups []Group
	index := map[string]int{}
	for _, report := range reports {
		key := fmt.Sprintf("%q", report.facts())
		if _, seen := index[key]; !seen {
			index[key] = len(groups)
			groups = append(groups, Group{Report: report})
		}
		groups[index[key]].Hosts = append(groups[index[key]].Hosts, report.Name)
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return b.weight() - a.weight() })
	for i := 1; i < len(groups); i++ {
		if groups[i].Report.Error == "" {
			groups[i].Differences = differences(groups[i].Report.facts(), groups[0].Report.facts())
		}
	}
	return groups
}

func (g Group) weight() int {
	switch {
	case g.Report.Error != "":
		return 0
	case g.Report.Usable():
		return 2*len(g.Hosts) + 1
	}
	return 2 * len(g.Hosts)
}

func differences(here, usual map[string]string) []Difference {
	all := maps.Clone(here)
	maps.Copy(all, usual)
	var found []Difference
	for _, what := range slices.Sorted(maps.Keys(all)) {
		if here[what] != usual[what] {
			found = append(found, Difference{What: what, Here: here[what], Usual: usual[what]})
		}
	}
	return found
}

// facts is what identical hosts share.
func (r Report) facts() map[string]string {
	if r.Error != "" {
		return map[string]string{"error": r.Error}
	}
	facts := map[string]string{"dat.conf": r.Registry.Path, "libdat2": r.DATLibrary.String(),
		"memlock": memlockText(r.Memlock)}
	for name, value := range r.Settings {
		facts[name] = fmt.Sprintf("%q", value)
	}
	for _, dev := range r.Devices {
		for _, port := range dev.Ports {
			facts[portName(dev, port)] = fmt.Sprintf("%s, %s, MTU %d", port.State, port.LinkLayer, port.MTU)
		}
	}
	for _, entry := range slices.Concat(r.Entries, r.Soft) {
		if what := "entry " + entry.Name; entry.Verdict != Absent && facts[what] == "" {
			facts[what] = entry.fact()
		}
	}
	for _, problem := range r.Problems {
		facts["problem: "+headline(problem)] = "present"
	}
	return facts
}

func (e Entry) fact() string {
	if e.Verdict == Usable {
		return fmt.Sprintf("usable: %s, %s", e.Abilities.Path, e.Abilities)
	}
	return fmt.Sprintf("%s: %s", e.Verdict, e.Findings[0].Cause)
}
