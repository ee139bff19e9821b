// Package balance reads the ledger's records as accounts: what was made, what was freed, and what does not add up.
package balance

import (
	"fmt"
	"slices"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
)

// Report is the verdict on any number of processes.
type Report struct {
	// Processes is how many were seen; Users are those of them that opened a device.
	Processes int      `json:"processes"`
	Users     int      `json:"processes_with_device"`
	Hosts     []string `json:"hosts"`
	Providers []string `json:"providers"`
	Libraries []string `json:"libraries"`
	Devices   []string `json:"devices"`

	// Table has a row for each resource that was used.
	Table []Row `json:"table"`
	// Findings fail a run.
	Findings []Finding `json:"findings"`
	// Residue is the heap, descriptors and threads that a provider kept after its last IA was
	// closed. One run cannot tell a leak from a cost paid once, so it does not fail the run.
	Residue []Finding `json:"residue"`
	// Notes explain the run: failed calls, error completions, events, processes that were cut off.
	Notes []string `json:"notes"`
}

// Row sums one resource over the processes, except for Peak, which is the highest of any one.
type Row struct {
	Resource harness.Resource `json:"resource"`
	harness.Count
	// Deferred counts address handles that a cache kept after ah_free. Each is counted as freed
	// only once it is really destroyed.
	Deferred int64 `json:"deferred,omitempty"`
}

// SawDevice reports whether any process opened a device. If none did, the report proves nothing.
func (r Report) SawDevice() bool { return r.Users > 0 }

// Clean reports whether the ledger saw a device in use, and nothing wrong.
func (r Report) Clean() bool { return r.SawDevice() && len(r.Findings) == 0 }

// Of merges records into one report.
func Of(records []ledger.Record) Report {
	report := Report{
		Processes: len(records), Table: tabulate(records),
		Hosts: []string{}, Providers: []string{}, Libraries: []string{}, Devices: []string{},
		Findings: []Finding{}, Residue: []Finding{}, Notes: []string{},
	}
	for _, record := range records {
		if len(record.Devices) > 0 {
			report.Users++
		}
		report.Hosts = union(report.Hosts, record.Host)
		report.Providers = union(report.Providers, record.Providers...)
		report.Libraries = union(report.Libraries, record.Libraries...)
		report.Devices = union(report.Devices, record.Devices...)
		report.Findings = merge(report.Findings, record, findingsOf(record))
		report.Residue = merge(report.Residue, record, residueOf(record))
		report.Notes = append(report.Notes, notesOf(record)...)
	}
	return report
}

func union(set []string, more ...string) []string {
	set = append(set, more...)
	slices.Sort(set)
	return slices.Compact(set)
}

func tabulate(records []ledger.Record) []Row {
	table := []Row{}
	for _, resource := range harness.Resources() {
		row := Row{Resource: resource}
		for _, record := range records {
			count := record.Counts[resource]
			row.Made += count.Made
			row.Freed += count.Freed
			row.Live += count.Live
			row.Peak = max(row.Peak, count.Peak)
			if resource == harness.AH {
				row.Deferred += record.DeferredAHs
			}
		}
		if row.Made > 0 {
			table = append(table, row)
		}
	}
	return table
}

func processName(record ledger.Record) string {
	return fmt.Sprintf("%s[%d] on %s", record.Program, record.PID, record.Host)
}
