package ia

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
	"github.com/daplharness/dtestx/internal/suite/threads"
)

func init() {
	suite.Register(
		suite.Case{Name: "ia/errors-after-another-close", Basis: suite.Manual("dat_ia_close"), Run: errorsAfterAnotherClose,
			Needs: suite.Software, Rule: "An adapter is told of its asynchronous errors after another open has been closed."},
		suite.Case{Name: "ia/errors-after-another-open", Basis: suite.Manual("dat_ia_open"), Run: errorsAfterAnotherOpen,
			Needs: suite.Software, Rule: "An adapter is still told of its port's errors after a second open."},
		suite.Case{Name: "ia/threads-take-no-signals", Basis: suite.Robustness, Run: threadsTakeNoSignals,
			Rule: "The provider's threads block the program's signals, so that its handlers never run on them."},
	)
}

func errorsAfterAnotherClose(t *suite.T) {
	first, a := fixture.Open(t), fixture.Open(t)
	first.Close()
	client, _ := a.Pair()
	forbidden := a.BufferWith(fixture.BufferSpec{Size: 8})
	stage.Writes(client, forbidden.AllRemote(), client.Buffer(8).All(), dapl.StatusRemoteAccess)
	client.Expect(dapl.EventBroken)
	fixture.Idle(t)
	stage.ExpectSoon(a, a.Async, "the server's error", dapl.EventAsyncEPBroken)
	hearsOfThePort(a)
}

func errorsAfterAnotherOpen(t *suite.T) {
	t.Leaves(dapl.EventAsyncIACatastrophic) // The second may be told too.
	first := fixture.Open(t)
	fixture.Open(t)
	hearsOfThePort(first)
}

func hearsOfThePort(a *fixture.Adapter) {
	t := a.T
	fabric, _ := softib.Inherited()
	t.Cleanup(func() { _ = fabric.Close() })
	t.ArmsFaults()
	if err := fabric.PortDown(t.Rank()); err != nil {
		t.CannotRun(err)
	}
	var event dapl.Event
	came := threads.Await(t.Scale(20*time.Millisecond), t.Scale(time.Second), func() bool {
		return fixture.Get(a.Async.Poll(&event))(t)
	})
	if suite.Equal(t, "the port's error is told", true, came) {
		suite.Equal(t, "the port's error", dapl.EventAsyncIACatastrophic, event.Number)
	}
}

func threadsTakeNoSignals(t *suite.T) {
	fixture.Ping(fixture.Pair(t))
	for _, id := range stage.FromHost(threads.List())(t) {
		if name, _ := threads.Status(id); name != "dat-provider" {
			continue
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/status", id))
		_, mask, alive := strings.Cut(string(status), "SigBlk:")
		var blocked uint64
		if _, err := fmt.Sscanf(mask, "%x", &blocked); !alive || err != nil {
			continue
		}
		for _, signal := range []unix.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGALRM, unix.SIGTERM, unix.SIGUSR1} {
			suite.Equal(t, unix.SignalName(signal)+" is blocked", true, blocked>>(signal-1)&1 != 0)
		}
	}
}
