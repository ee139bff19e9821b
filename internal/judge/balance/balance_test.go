package balance_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/preload/ledger"
)

func site(during string, offset uint64) ledger.Site {
	return ledger.Site{During: during, Frame: ledger.Frame{Library: "/lib/libdaploucm.so.2", Offset: offset}}
}

func kinds(findings []balance.Finding) (list []balance.Kind) {
	for _, finding := range findings {
		list = append(list, finding.Kind)
	}
	return list
}

func TestWhenALiveObjectIsALeak(t *testing.T) {
	for name, c := range map[string]struct {
		maker  string
		ending ledger.Ending
		open   int64
		want   []balance.Kind
	}{
		"provider's, after the last close":     {"dat_ep_create", ledger.Exited, 0, []balance.Kind{balance.Leak}},
		"provider's, killed after that":        {"dat_ep_create", ledger.Cut, 0, []balance.Kind{balance.Leak}},
		"provider's, killed with the IA open":  {"dat_ep_create", ledger.Cut, 1, nil},
		"provider's, at exit with the IA open": {ledger.InProviderThread, ledger.Exited, 1, []balance.Kind{balance.LeftOpen}},
		"provider's, at a crash":               {"dat_ep_create", ledger.Crashed, 0, nil},
		"program's, at exit":                   {ledger.InApplication, ledger.Exited, 0, []balance.Kind{balance.Leak}},
		"program's, killed":                    {ledger.InApplication, ledger.Cut, 0, nil},
	} {
		report := balance.Of([]ledger.Record{{
			Ending: c.ending, IAsOpened: 1, IAsOpen: c.open,
			Held: []ledger.Holding{{Resource: harness.QP, Count: 1, Made: site(c.maker, 1)}},
		}})
		assert.Equal(t, c.want, kinds(report.Findings), name)
		assert.Equal(t, c.want == nil, len(report.Notes) == 1, "%s: what is not judged is noted", name)
	}
}

func TestObjectsBeyondTheirOwnersAreLeaksThoughTheAdapterIsOpen(t *testing.T) {
	for _, ending := range []ledger.Ending{ledger.Cut, ledger.Crashed} {
		record := ledger.Record{
			Ending: ending, IAsOpened: 1, IAsOpen: 1, Owners: map[harness.Resource]int64{harness.PD: 2},
			Held: []ledger.Holding{
				{Resource: harness.PD, Count: 1, Made: site("dat_ia_open", 1)},
				{Resource: harness.PD, Count: 2, Made: site("dat_pz_create", 2)},
			},
		}
		assert.Empty(t, balance.Of([]ledger.Record{record}).Findings)

		record.Held = append(record.Held, ledger.Holding{Resource: harness.PD, Count: 52, Made: site("dat_evd_resize", 3)})
		findings := balance.Of([]ledger.Record{record}).Findings
		if assert.Len(t, findings, 1) {
			assert.Equal(t, "PD that no DAT object owns", findings[0].Signature)
			assert.EqualValues(t, 52, findings[0].Count)
		}
	}
}

func TestSeeingNothingOrLosingTrackIsNotClean(t *testing.T) {
	assert.False(t, balance.Of(nil).Clean())
	assert.False(t, balance.Of([]ledger.Record{{IAsOpened: 1}}).Clean())
	assert.False(t, balance.Of([]ledger.Record{{Devices: []string{"mlx5_0"}, Incomplete: true}}).Clean())
	assert.True(t, balance.Of([]ledger.Record{{Devices: []string{"mlx5_0"}}}).Clean())
}

func TestSignatureIsTheSameInAnotherBuild(t *testing.T) {
	twice := func(pid int, offset uint64) ledger.Record {
		made, freed := site(ledger.InProviderThread, offset), site("dat_ib_ud_ah_free", offset+1)
		return ledger.Record{PID: pid, Misuses: []ledger.Incident{{
			Type: ledger.DoubleDestroy, Resource: harness.AH, Count: 2, Handle: uint64(pid), Made: &made, Freed: &freed,
			At: site("dat_ep_free", offset+2),
		}}}
	}
	findings := balance.Of([]ledger.Record{twice(1, 0x10), twice(2, 0x10), twice(3, 0x90)}).Findings
	require.Len(t, findings, 2, "the same places merge")
	assert.EqualValues(t, 4, findings[0].Count)
	assert.Equal(t, findings[0].Signature, findings[1].Signature)
}

func TestReportText(t *testing.T) {
	process := func(host string, peak int64) ledger.Record {
		return ledger.Record{
			Host: host, PID: 7, Program: "job", Ending: ledger.Exited, IAsOpened: 1, DeferredAHs: 1,
			Providers: []string{"ib0"}, Libraries: []string{"/lib/libdaploucm.so.2"}, Devices: []string{"mlx5_0"},
			Counts: map[harness.Resource]harness.Count{harness.AH: {Made: 5, Freed: 5, Peak: peak}},
			Held:   []ledger.Holding{{Resource: harness.HeapBlocks, Count: 2, Bytes: 64, Made: site("dat_ia_open", 0x20)}},
		}
	}
	first, second := process("n1", 2), process("n2", 3)
	second.Troubles = []ledger.Incident{
		{Type: ledger.ErrorCompletion, Code: "IBV_WC_WR_FLUSH_ERR", Count: 500},
		{Type: ledger.AsyncEvent, Code: "IBV_EVENT_PORT_ERR", Count: 2},
	}
	var text strings.Builder
	require.NoError(t, balance.Of([]ledger.Record{first, second}).WriteText(&text))
	assert.Equal(t, `ledger: saw 2 processes, of which 2 opened a device, on 2 hosts; `+
		`device mlx5_0; provider ib0; library libdaploucm.so.2
                             made      freed       peak       left
  AHs                          10         10          3          0  (2 deferred: still live after ah_free)
residue: heap block made in dat_ia_open and kept after the last dat_ia_close (4 of 32 bytes)
    made in dat_ia_open, at libdaploucm.so.2+0x20
    in job[7] on n1, job[7] on n2
note: job[7] on n2: async event IBV_EVENT_PORT_ERR (2 times)
`, text.String())
}

func TestLeftoversTellOneLeakFromAnother(t *testing.T) {
	blocks := func(during string, offset uint64, count, size, calls int64) ledger.Holding {
		return ledger.Holding{
			Resource: harness.HeapBlocks, Count: count, Bytes: count * size, Calls: calls, Made: site(during, offset),
		}
	}
	record := ledger.Record{Ending: ledger.Exited, IAsOpened: 1, Held: []ledger.Holding{
		blocks("dat_ep_create", 1, 100, 40, 100), blocks("dat_ep_create", 2, 1, 40, 100),
		blocks("dat_ep_create", 3, 50, 8, 100), blocks(ledger.InProviderThread, 4, 3, 448, 0),
		{Resource: harness.Descriptors, Count: 2, Made: site("dat_psp_create", 5)},
		{Resource: harness.QP, Count: 1, Made: site("dat_ep_create", 6)},
	}}
	amounts := map[string]float64{}
	for _, left := range balance.Leftovers([]ledger.Record{record}) {
		amounts[left.Signature] = left.Amount
	}
	assert.InDeltaMapValues(t, map[string]float64{
		"heap blocks of 40 bytes made in dat_ep_create outlive the adapter":      40.4,
		"heap blocks of 8 bytes made in dat_ep_create outlive the adapter":       4,
		"heap blocks of 448 bytes made in a provider thread outlive the adapter": 1344,
		"descriptors made in dat_psp_create outlive the adapter":                 2,
	}, amounts, 1e-9)

	open, cut := record, record
	open.IAsOpen, cut.Ending = 1, ledger.Cut
	assert.Empty(t, balance.Leftovers([]ledger.Record{open, cut}))
}
