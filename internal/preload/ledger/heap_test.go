package ledger_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/judge/balance"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func TestMisusesOfTheHeap(t *testing.T) {
	library := testenv.CC(t, "testdata/heap_bugs.c", "-shared", "-fPIC", "-pthread", "-ldl", "-w")
	for bug, fate := range map[string]string{
		"none":              "",
		"fork":              "",
		"lost-race":         "",
		"read":              "freed in dat_pz_create, then used in dat_pz_create",
		"realloc":           "freed in dat_pz_create, then used in dat_pz_create",
		"read-later":        "freed in dat_pz_create, then used in a provider thread",
		"write-evicted":     "freed in dat_ia_open, then written to",
		"write-quarantined": "freed in dat_ia_open, then written to",
		"double-free":       "freed twice: in dat_pz_create, then in dat_pz_create",
		"overrun":           "written past its end",
		"overrun-kept":      "written past its end",
	} {
		t.Run(bug, func(t *testing.T) {
			cmd, dir := child(t, "soft-ucm", "PLANTED="+bug, "LD_PRELOAD="+os.Getenv("LD_PRELOAD")+":"+library)
			ran := testenv.Run(t, cmd)
			require.Zero(t, ran.Status, ran)
			assert.Equal(t, "a5 0", ran.Stdout, "malloc fills a block, and calloc clears it")
			records, err := ledger.ReadDir(dir)
			require.NoError(t, err)
			findings := balance.Of(records).Findings
			if fate == "" {
				assert.Empty(t, findings)
				return
			}
			require.Len(t, findings, 1)
			assert.Equal(t, "heap block made in dat_ia_open and "+fate, findings[0].Signature)
			assert.EqualValues(t, 1, findings[0].Count)
			assert.Contains(t, findings[0].Text, "100 bytes, made in dat_ia_open, at ")
		})
	}
}

func TestStrayCloseAndLeakedList(t *testing.T) {
	library := testenv.CC(t, "testdata/planted.c", "-shared", "-fPIC", "-pthread", "-ldl")
	run := func(bug string) []ledger.Record {
		cmd, dir := child(t, "soft-scm", "PLANTED="+bug, "LD_PRELOAD="+os.Getenv("LD_PRELOAD")+":"+library)
		ran := testenv.Run(t, cmd)
		require.Zero(t, ran.Status, ran)
		records, err := ledger.ReadDir(dir)
		require.NoError(t, err)
		return records
	}
	findings := balance.Of(run("stray-close")).Findings
	require.Len(t, findings, 1)
	assert.Equal(t, "descriptor closed in dat_pz_create that was not the provider's", findings[0].Signature)
	assert.EqualValues(t, 1, findings[0].Count)

	assert.EqualValues(t, 1, run("lists")[0].Counts[harness.HeapBlocks].Live)
}
