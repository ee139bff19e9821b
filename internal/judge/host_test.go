package judge

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
)

func TestAFailureThatTheHostAccountsForIsNoVerdict(t *testing.T) {
	const scmSays = "connect: dapl_connect_socket RET -1 ERR 0x63 Cannot assign requested address"
	for _, test := range []struct {
		ended  launch.Exit
		status int
		says   string
	}{
		{launch.Exit{}, exit.Failed, "no event"},
		{launch.Exit{Suspended: true}, exit.CannotRun, "was suspended"},
		{launch.Exit{Suspended: true, Stopped: true}, exit.CannotRun, "stopped from outside"},
		{launch.Exit{Records: []ledger.Record{{Shortage: syscall.EADDRNOTAVAIL}}}, exit.CannotRun, "ip_local_port_range"},
		{launch.Exit{Output: scmSays}, exit.CannotRun, "ip_local_port_range"},
		{launch.Exit{Output: scmSays, Records: []ledger.Record{{}}}, exit.Failed, "no event"},
		{launch.Exit{Output: "cannot join the fabric, which takes 512 processes: Too many users"}, exit.CannotRun,
			"the software fabric is full"},
	} {
		report := launch.Report{Exit: test.ended, Finished: true}
		assert.NoError(t, Err(launch.Facts{Ranks: []launch.Report{report}}, Rules{}), "a pass stays one")
		report.Failures = []result.Failure{{What: "no event"}}
		err := Err(launch.Facts{Ranks: []launch.Report{report}}, Rules{})
		assert.Equal(t, test.status, exit.Status(err), test.says)
		assert.ErrorContains(t, err, test.says)
	}
}

func TestOnlyASuspendedAttemptIsMadeAgain(t *testing.T) {
	failed := exit.Quiet(exit.Failed)
	for suspensions, want := range map[int]error{0: failed, attempts - 1: failed, attempts: ErrSuspended} {
		made := 0
		err := Again("the test", func() error {
			if made++; made <= suspensions {
				return ErrSuspended
			}
			return failed
		})
		assert.Equal(t, want, err)
		assert.Equal(t, min(suspensions+1, attempts), made)
	}
}
