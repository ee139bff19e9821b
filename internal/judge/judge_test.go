package judge

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
)

func TestARunOfOnlySkipsIsNoPass(t *testing.T) {
	skipped, passed := result.Case{Verdict: result.Skip}, result.Case{Verdict: result.Pass}
	found := result.Case{Verdict: result.Known}
	assert.Equal(t, exit.CannotRun, exit.Status(Judge{}.Status(skipped)))
	assert.NoError(t, Judge{}.Status(skipped, passed, found))
	assert.Equal(t, exit.Failed, exit.Status(Judge{Strict: true}.Status(passed, found)))
}

func TestTheLedgerMustHaveSeenTheDeviceOfAnOpenAdapter(t *testing.T) {
	job := func(record ledger.Record) launch.Facts {
		report := launch.Report{Finished: true, Exit: launch.Exit{Records: []ledger.Record{record}}}
		return launch.Facts{Audited: true, Ranks: []launch.Report{report}}
	}
	asCase := Rules{MayOpenNothing: true}
	assert.ErrorIs(t, Err(job(ledger.Record{}), Rules{}), ErrNoDevice)
	assert.ErrorIs(t, Err(job(ledger.Record{IAsOpened: 1}), asCase), ErrNoDevice)
	assert.NoError(t, Err(job(ledger.Record{}), asCase))
	assert.NoError(t, Err(job(ledger.Record{IAsOpened: 1, Devices: []string{"soft0"}}), Rules{}))
}
