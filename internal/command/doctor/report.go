// Package doctor examines a host's DAT set-up, and says of each provider whether it works and why not.
package doctor

import (
	"slices"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/host/version"
)

// Report is the examination of one host.
type Report struct {
	Name string `json:"host"`
	// Error says why the host could not be examined. The rest is then empty.
	Error      string          `json:"error,omitempty"`
	Registry   Registry        `json:"dat_conf"`
	DATLibrary version.Library `json:"dat_library"`
	// Software is true inside `dtestx sim`, where the devices are the software fabric's.
	Software bool `json:"software"`
	diagnose.Host
	// Entries are those of the registry, usable ones first. Soft are the built-in providers.
	Entries []Entry `json:"entries"`
	Soft    []Entry `json:"soft"`
	// Problems are those that belong to no one entry. Notes may be of no consequence.
	Problems []*diagnose.Finding `json:"problems"`
	Notes    []*diagnose.Finding `json:"notes"`
}

// Registry says which dat.conf is in use.
type Registry struct {
	Path     string `json:"path"`
	Override bool   `json:"override"`
}

// Verdict is what became of an entry.
type Verdict string

// The verdicts, in the order in which they are shown.
const (
	Usable   Verdict = "usable"   // it opens, and its port can carry traffic
	Crash    Verdict = "crash"    // its probe died
	Hang     Verdict = "hang"     // its probe ran past the deadline
	Unusable Verdict = "unusable" // for any other reason
	Absent   Verdict = "absent"   // it is for a device that this host lacks
)

var verdictOrder = []Verdict{Usable, Crash, Hang, Unusable, Absent}

// Entry is the verdict on one provider.
type Entry struct {
	harness.Provider
	Line    int     `json:"line,omitempty"`
	Verdict Verdict `json:"verdict"`
	// Findings say why it is not usable, or what a usable one cannot do here.
	Findings []*diagnose.Finding `json:"findings,omitempty"`
	// Abilities is set if the provider opened.
	Abilities *Abilities `json:"abilities,omitempty"`
	// Output is what the provider printed during a probe that failed.
	Output string `json:"output,omitempty"`
}

// Abilities is what an open provider says of itself.
type Abilities struct {
	// Path is the library that was really loaded.
	Path string `json:"path"`
	// ExtensionVersion is 0 without the InfiniBand extensions.
	ExtensionVersion int      `json:"extension_version"`
	Features         []string `json:"features"`
	// Attributes are the provider's and the transport's named attributes.
	Attributes map[string]string `json:"attributes"`
}

// Usable reports whether any configured entry works. The soft providers do not count.
func (r Report) Usable() bool { return len(withVerdict(r.Entries, Usable)) > 0 }

// ProblemCount counts the problems, and the entries that fail for any reason but an absent device.
func (r Report) ProblemCount() int {
	return len(r.Problems) + len(withVerdict(slices.Concat(r.Entries, r.Soft), Crash, Hang, Unusable))
}

func withVerdict(entries []Entry, verdicts ...Verdict) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !slices.Contains(verdicts, e.Verdict) })
}

func names(entries []Entry) []string {
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}
