package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
)

// audited returns what the ledger holds against a rank.
func (r Rules) audited(report launch.Report, completed bool) (failures []result.Failure) {
	if r.OnlyEndings {
		return nil
	}
	books := balance.Of(report.Records)
	if r.Residue {
		books.Findings = append(books.Findings, books.Residue...)
	}
	for _, finding := range books.Findings {
		if finding.Kind == balance.Crash || finding.Kind == balance.LeftOpen && (r.LeavesOpen || !completed) {
			continue
		}
		_, places, _ := strings.Cut(finding.Text, "\n")
		failure := result.Failure{
			Kind: result.Fail, Step: LedgerStep, What: finding.Signature,
			Signature: result.Sign(LedgerStep, finding.Signature), Backtrace: places,
		}
		if finding.Kind == balance.Sanitizer {
			failure.Step, failure.Signature = "", result.Sign(finding.Signature)
		}
		if finding.Kind == balance.Leak {
			failure.Amount = float64(finding.Count)
		}
		failures = append(failures, failure)
	}
	if r.Leftovers && completed {
		failures = append(failures, leftovers(report.Records)...)
	}
	return failures
}

func leftovers(records []ledger.Record) (failures []result.Failure) {
	for _, left := range balance.Leftovers(records) {
		failures = append(failures, result.Failure{
			Kind: result.Fail, Step: LedgerStep, What: left.Signature,
			Signature: result.Sign(LedgerStep, left.Signature), Backtrace: left.Places, Amount: left.Amount,
		})
	}
	return failures
}

// vouched reports whether the ledger saw below the provider. If not, its silence proves nothing.
func (r Rules) vouched(records []ledger.Record) bool {
	opened := slices.ContainsFunc(records, func(record ledger.Record) bool { return record.IAsOpened > 0 })
	return r.MayOpenNothing && !opened || balance.Of(records).SawDevice()
}

// Logs describes each rank for a result. Without output it leaves out their commands, what they
// printed, and their ledgers.
func Logs(job launch.Facts, output bool) []result.RankLog {
	logs := make([]result.RankLog, len(job.Ranks))
	for rank, report := range job.Ranks {
		log := &logs[rank]
		*log = result.RankLog{Rank: rank, Host: report.Host, Settings: report.Settings}
		if !output {
			continue
		}
		books := balance.Of(report.Records)
		log.Command, log.Output = report.Command, report.Output
		if crashOf(report) != nil { // The backtrace says more than Go's goroutines and registers.
			log.Output = beforeDump(log.Output)
		}
		for _, note := range books.Notes {
			log.Output += fmt.Sprintf("ledger: %s\n", note)
		}
		for _, row := range books.Table {
			log.Ledger = append(log.Ledger, result.Resource{
				Kind: string(row.Resource), Made: int(row.Made), Freed: int(row.Freed), Peak: int(row.Peak), Left: int(row.Live),
			})
		}
	}
	return logs
}
