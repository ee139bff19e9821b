package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/host/solib"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/proc/launch"
)

// DefaultTimeout is the deadline of one probe.
const DefaultTimeout = 10 * time.Second

// parallelProbes keeps a few hanging entries from adding up.
const parallelProbes = 4

// Options say how to examine a host.
type Options struct {
	// DATLibrary replaces the installed libdat2.
	DATLibrary string `json:"dat_library,omitempty"`
	// Timeout is the deadline of each probe; 0 means DefaultTimeout.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// Examine examines this host. It loads no library itself: the devices are surveyed in one worker,
// and each entry is probed in another. It fails only on bad options, or if ctx ends.
func Examine(ctx context.Context, options Options) (Report, error) {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	if options.DATLibrary != "" {
		var err error
		if options.DATLibrary, err = filepath.Abs(options.DATLibrary); err != nil {
			return Report{}, err
		}
		if solib.Strings(options.DATLibrary) == nil {
			return Report{}, fmt.Errorf("--dat-lib %s: cannot be read as a shared object", options.DATLibrary)
		}
	}
	report := Report{DATLibrary: version.DAT(options.DATLibrary), Problems: []*diagnose.Finding{}}
	report.Name, _ = os.Hostname()
	_, report.Software = softib.Inherited()
	report.Host = survey(ctx, options)

	file, err := launch.Registry(options.DATLibrary)
	if err != nil {
		file = &datconf.File{Path: os.Getenv(datconf.OverrideVariable)}
		report.Problems = append(report.Problems, &diagnose.Finding{
			Cause: err.Error(), Fix: "correct the file, or set " + datconf.OverrideVariable + " to one that is sound",
		})
	}
	report.Registry = Registry{Path: file.Path, Override: file.Override || err != nil && file.Path != ""}

	var probes errgroup.Group
	probes.SetLimit(parallelProbes)
	report.Entries = judgeLines(file, report.Host)
	for i, line := range file.Entries {
		if entry := &report.Entries[i]; entry.Verdict == "" {
			entry.Software = report.Software
			probes.Go(func() error { probeConfigured(ctx, options, line, entry); return nil })
		}
	}
	report.Soft = make([]Entry, len(launch.SoftEntries()))
	for i, line := range launch.SoftEntries() {
		probes.Go(func() error { report.Soft[i] = probeSoft(ctx, options, line); return nil })
	}
	_ = probes.Wait()
	slices.SortStableFunc(report.Entries, func(a, b Entry) int {
		return slices.Index(verdictOrder, a.Verdict) - slices.Index(verdictOrder, b.Verdict)
	})
	report.addProblems(file)
	return report, context.Cause(ctx)
}

// judgeLines gives the verdicts that need no probe, and leaves the others empty.
func judgeLines(file *datconf.File, host diagnose.Host) []Entry {
	entries := make([]Entry, len(file.Entries))
	chosen := map[string]int{} // the line that libdat2 opens for each name
	for i, line := range file.Entries {
		entries[i] = Entry{Provider: line.Provider(), Line: line.Line}
		finding := host.Entry(file, line)
		if unfit := host.Unfit(line.Provider(), false); finding == nil && unfit != nil && unfit.Lacks != "" {
			finding = unfit
		}
		if first, taken := chosen[line.Name]; taken && finding == nil {
			finding = &diagnose.Finding{
				Where: fmt.Sprintf("%s:%d", file.Path, line.Line),
				Cause: fmt.Sprintf("line %d has the same name, and libdat2 uses that one", first),
				Fix:   "rename or remove one of the two",
			}
		} else if !taken && line.Openable() && diagnose.Library(file, line) == nil {
			chosen[line.Name] = line.Line
		}
		if finding != nil {
			entries[i].Verdict, entries[i].Findings = Unusable, []*diagnose.Finding{finding}
			if finding.Lacks != "" {
				entries[i].Verdict = Absent
			}
		}
	}
	return entries
}
