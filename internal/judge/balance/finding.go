package balance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
)

// Kind is a kind of finding.
type Kind string

// The kinds of finding.
const (
	Leak             Kind = "leak"
	DoubleDestroy         = Kind(ledger.DoubleDestroy)
	UseAfterDestroy       = Kind(ledger.UseAfterDestroy)
	DestroyInUse          = Kind(ledger.DestroyInUse)
	OutlivedEndpoint      = Kind(ledger.OutlivedEndpoint)
	LockNotHeld           = Kind(ledger.LockNotHeld)
	LockKept              = Kind(ledger.LockKept)
	UseAfterFree          = Kind(ledger.UseAfterFree)
	DoubleFree            = Kind(ledger.DoubleFree)
	Overrun               = Kind(ledger.Overrun)
	StrayClose            = Kind(ledger.StrayClose)
	// LeftOpen is a process that exited without closing an IA.
	LeftOpen Kind = "left-open"
	Crash    Kind = "crash"
	// Sanitizer is a report of one that let the process go on.
	Sanitizer Kind = "sanitizer"
	// Incomplete means that the ledger lost track, so a clean result would mean nothing.
	Incomplete Kind = "incomplete"
)

// Finding is one thing that is wrong, however many times and in however many processes.
type Finding struct {
	Kind     Kind             `json:"kind"`
	Resource harness.Resource `json:"resource,omitempty"`
	// Signature is one line without addresses, ids or counts: it is the same in every run and build.
	Signature string `json:"signature"`
	// Text is the signature followed by the places in the code, one a line.
	Text string `json:"text"`
	// Count is the number of objects or occurrences, and Bytes the size of heap blocks in all.
	Count int64 `json:"count"`
	Bytes int64 `json:"bytes,omitempty"`

	Made  *ledger.Site `json:"made,omitempty"`
	Freed *ledger.Site `json:"freed,omitempty"`
	// At is the wrong call.
	At        *ledger.Site `json:"at,omitempty"`
	Processes []string     `json:"processes"`
}

var nouns = map[harness.Resource]string{
	harness.AH: "AH", harness.QP: "QP", harness.CQ: "CQ", harness.SRQ: "SRQ", harness.MR: "MR", harness.PD: "PD",
	harness.CompChannel: "completion channel", harness.Context: "device context",
	harness.CMID: "rdmacm id", harness.CMChannel: "rdmacm channel",
	harness.HeapBlocks: "heap block", harness.HeapBytes: "heap byte",
	harness.Descriptors: "descriptor", harness.Threads: "thread",
}

// merge adds the findings of one process to list. Those that name the same places become one.
func merge(list []Finding, record ledger.Record, found []Finding) []Finding {
	process := processName(record)
	for _, finding := range found {
		i := slices.IndexFunc(list, func(f Finding) bool { return f.Text == finding.Text })
		if i < 0 {
			finding.Processes = []string{process}
			list = append(list, finding)
			continue
		}
		list[i].Count += finding.Count
		list[i].Bytes += finding.Bytes
		if processes := list[i].Processes; processes[len(processes)-1] != process {
			list[i].Processes = append(processes, process)
		}
	}
	return list
}

func findingsOf(record ledger.Record) (found []Finding) {
	leaks := leaksOf(record)
	for _, incident := range record.Misuses {
		// Closing a device under a leaked object is that leak over again.
		if incident.Type != ledger.DestroyInUse || incident.Resource != harness.Context || len(leaks) == 0 {
			found = append(found, misuse(incident))
		}
	}
	found = append(found, leaks...)
	if record.Ending == ledger.Exited && record.IAsOpen > 0 {
		found = append(found, plain(LeftOpen, "the program exited without closing an IA", "", record.IAsOpen))
	}
	for _, alarm := range record.Alarms {
		signature := fmt.Sprintf("%s: %s in %s", alarm.Sanitizer, alarm.Kind, cmp.Or(alarm.File, alarm.During))
		found = append(found, plain(Sanitizer, signature, alarm.String(), 1))
	}
	if crash := record.Crash; crash != nil {
		found = append(found, plain(Crash, "crash "+crash.Site(), strings.TrimSpace(crash.String()), 1))
	}
	if record.Incomplete {
		found = append(found, plain(Incomplete, "the ledger ran out of room, and missed some objects or findings", "", 1))
	}
	return found
}

func plain(kind Kind, signature, detail string, count int64) Finding {
	return Finding{Kind: kind, Signature: signature, Text: strings.TrimSpace(signature + "\n" + detail), Count: count}
}

func misuse(incident ledger.Incident) Finding {
	if incident.Resource == harness.HeapBlocks {
		return heapMisuse(incident)
	}
	noun, at, freedDuring := nouns[incident.Resource], incident.At, during(incident.Freed)
	var signature, last string
	switch incident.Type {
	case ledger.DoubleDestroy:
		signature = fmt.Sprintf("%s destroyed twice: in %s, then in %s", noun, freedDuring, at.During)
		last = "destroyed again by " + incident.Call
	case ledger.UseAfterDestroy:
		signature = fmt.Sprintf("%s destroyed in %s, then used in %s", noun, freedDuring, at.During)
		last = "used by " + incident.Call
	case ledger.DestroyInUse:
		signature = fmt.Sprintf("%s destroyed in %s while in use", noun, at.During)
		last = "given to " + incident.Call
	case ledger.LockNotHeld:
		signature, last = "lock released in "+at.During+" by a thread that did not hold it", "released"
	case ledger.StrayClose:
		signature, last = "descriptor closed in "+at.During+" that was not the provider's", "closed"
	case ledger.LockKept:
		signature, last = "lock taken in "+at.During+" and not released", "taken"
	default:
		signature = fmt.Sprintf("%s outlived its endpoint", noun)
		last = "its endpoint was freed"
	}
	text := signature + placeLine("made", incident.Made) + placeLine("destroyed", incident.Freed) + placeLine(last, &at)
	return Finding{
		Kind: Kind(incident.Type), Resource: incident.Resource, Count: incident.Count,
		Signature: signature, Text: text,
		Made: incident.Made, Freed: incident.Freed, At: &at,
	}
}
