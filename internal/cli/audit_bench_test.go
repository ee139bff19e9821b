package cli

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

// BenchmarkAuditOverhead takes turns between runs with and without the ledger, so that a change in
// the machine's load falls on both, and compares the medians.
func BenchmarkAuditOverhead(b *testing.B) {
	timed := func(flags ...string) float64 {
		start := time.Now()
		ran := testenv.Dtestx(b, append([]string{"pair", "-U", "1000", "-m"}, flags...)...)
		require.Zero(b, ran.Status, ran)
		return float64(time.Since(start)) / float64(time.Millisecond)
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

	timed() // builds the binary and the libraries
	var audited, bare []float64
	for b.Loop() {
		audited, bare = append(audited, timed()), append(bare, timed("--no-audit"))
	}
	b.ReportMetric(median(audited), "audited-ms")
	b.ReportMetric(median(bare), "bare-ms")
	b.ReportMetric(median(audited)/median(bare), "ratio")
}
