package balance

import (
	"fmt"
	"strings"

	"github.com/daplharness/dtestx/internal/preload/ledger"
)

// routine holds the codes that every orderly connection and disconnection may produce.
var routine = map[string]bool{
	"IBV_WC_WR_FLUSH_ERR": true, "IBV_EVENT_COMM_EST": true, "IBV_EVENT_QP_LAST_WQE_REACHED": true,
}

var completionCauses = map[string]string{
	"IBV_WC_RETRY_EXC_ERR":     "the peer did not answer: it died, or the path to it is down",
	"IBV_WC_RNR_RETRY_EXC_ERR": "the peer had no receive posted",
	"IBV_WC_REM_ACCESS_ERR":    "the peer refused the key, the address or the access",
	"IBV_WC_LOC_PROT_ERR":      "a local buffer is outside its registered region",
	"IBV_WC_LOC_LEN_ERR":       "a message was longer than its buffer or the port allows",
}

func notesOf(record ledger.Record) (notes []string) {
	add := func(note string) { notes = append(notes, processName(record)+": "+note) }
	first := true
	for _, trouble := range record.Troubles {
		if routine[trouble.Code] {
			continue
		}
		note := describe(trouble)
		if trouble.Type == ledger.FailedCall && first {
			note, first = "first failed call: "+note, false
		}
		add(note + times(trouble.Count))
	}
	for _, fault := range record.Faults {
		if fault.Fired == 0 {
			add(fmt.Sprintf("the fault on call %d of %s never fired: there were %d", fault.Nth, fault.Function, fault.Seen))
		}
	}
	if live := unjudged(record); live > 0 && record.Ending != ledger.Exited {
		how := "was killed, still runs or skipped exit()"
		if record.Ending == ledger.Crashed {
			how = "crashed"
		}
		add(fmt.Sprintf("it %s with %s live, not counted as leaked", how, plural(live, "object", "objects")))
	}
	return notes
}

func describe(trouble ledger.Incident) string {
	switch trouble.Type {
	case ledger.FailedCall:
		return fmt.Sprintf("%s failed with %s %s (%s)", trouble.Call, trouble.Code, trouble.At, circumstances(trouble))
	case ledger.InjectedFailure:
		return fmt.Sprintf("%s was made to fail with %s %s", trouble.Call, trouble.Code, trouble.At)
	case ledger.ErrorCompletion:
		note := fmt.Sprintf("error completion %s, vendor error %#x", trouble.Code, trouble.Detail)
		if cause := completionCauses[trouble.Code]; cause != "" {
			note += ": " + cause
		}
		return note
	case ledger.CMEvent:
		return fmt.Sprintf("rdmacm event %s, status %d", trouble.Code, trouble.Detail)
	default:
		return "async event " + trouble.Code
	}
}

func circumstances(failed ledger.Incident) string {
	limit := fmt.Sprintf("memlock limit %d bytes", failed.Memlock)
	if failed.Memlock < 0 {
		limit = "no memlock limit"
	}
	switch {
	case strings.HasPrefix(failed.Call, "ibv_reg_mr"):
		return fmt.Sprintf("%d bytes; %s", failed.Size, limit)
	case failed.Size > 0:
		return fmt.Sprintf("%d entries; %s", failed.Size, limit)
	}
	return limit
}

func times(count int64) string {
	if count == 1 {
		return ""
	}
	return fmt.Sprintf(" (%d times)", count)
}

func plural(count int64, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", count, many)
}
