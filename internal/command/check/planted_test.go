package check

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

// These cases exist only in the test binary. Each ends in one of the ways that the runner must tell apart.
func TestMain(m *testing.M) {
	suite.Register(
		suite.Case{Name: "planted/pass", Ranks: 3, Run: func(t *suite.T) {
			all := t.Exchange("ranks", []byte{byte(t.Rank())})
			suite.Equal(t, "the last rank's byte", 2, all[2][0])
			ia := open(t)
			t.Cleanup(func() { t.Must(ia.Close()) })
			t.Figure("things", 2)
		}},
		suite.Case{Name: "planted/two-failures", Run: func(t *suite.T) {
			t.Step("compare")
			t.Logf("a log line")
			suite.Equal(t, "length", 4, 5)
			t.Errorf("contents", "at %p", t)
		}},
		suite.Case{Name: "planted/peer-fails", Ranks: 2, Run: func(t *suite.T) {
			if t.Rank() == 1 {
				t.Fatalf("the cause", "")
			}
			<-t.Context().Done()
			t.Fatalf("a consequence", "")
		}},
		suite.Case{Name: "planted/cleanup-fails", Run: func(t *suite.T) {
			t.Cleanup(func() { t.Must(errors.New("refused")) })
		}},
		suite.Case{Name: "planted/stop-cleans-up", Ranks: 2, Run: func(t *suite.T) {
			ia := open(t)
			t.Cleanup(func() { t.Must(ia.Close()) })
			t.Cleanup(func() { t.Fatalf("the first clean-up", "") })
			t.Barrier("open")
			if t.Step("stop"); t.Rank() == 1 {
				t.Fatalf("the cause", "")
			}
		}},
		suite.Case{Name: "planted/skip-cleans-up", Run: func(t *suite.T) {
			t.Cleanup(func() { t.Errorf("it ran", "") })
			t.Skipf("no such thing here")
		}},
		suite.Case{Name: "planted/stop-then-hang", Run: func(t *suite.T) {
			t.Cleanup(func() { select {} })
			t.Fatalf("the cause", "")
		}},
		suite.Case{Name: "planted/stop-then-crash", Ranks: 2, Run: func(t *suite.T) {
			if t.Rank() == 1 {
				t.Fatalf("the cause", "")
			}
			t.Cleanup(func() { syscall.Exit(3) })
		}},
		suite.Case{Name: "planted/stop-in-provider", Run: func(t *suite.T) {
			a := fixture.Open(t)
			a.Queue(1, dapl.StreamSoftware).Waiter(1)
			t.Fatalf("the cause", "")
		}},
		suite.Case{Name: "planted/abort", Ranks: 2, Run: func(t *suite.T) {
			open(t)
			t.Step("die")
			if t.Rank() == 1 {
				_ = syscall.Kill(os.Getpid(), syscall.SIGABRT)
				select {}
			}
		}},
		suite.Case{Name: "planted/exit-zero", Run: func(*suite.T) { syscall.Exit(0) }},
		suite.Case{Name: "planted/stuck-call", Run: func(t *suite.T) {
			open(t)
			t.Step("wait")
			t.Returns("the call", time.Millisecond, func() { select {} })
		}},
		suite.Case{Name: "planted/overrun", Timeout: time.Second, Run: func(*suite.T) { select {} }},
		suite.Case{Name: "planted/out-of-step", Ranks: 2, Run: func(t *suite.T) {
			if t.Rank() == 0 {
				t.Barrier("alone")
			}
		}},
		suite.Case{Name: "planted/skip", Ranks: 2, Run: func(t *suite.T) {
			if t.Rank() == 1 {
				t.Skipf("no such thing here")
			}
		}},
		suite.Case{Name: "planted/fail-then-skip", Run: func(t *suite.T) {
			t.Errorf("wrong", "")
			t.Skipf("too late")
		}},
		suite.Case{Name: "planted/other-kind",
			Only: suite.Only{Kinds: []harness.Kind{harness.CMA}, Because: "cma alone has it"}},
		suite.Case{Name: "planted/left-open", Run: func(t *suite.T) { open(t) }},
		suite.Case{Name: "planted/idle-fault", Fault: "drop:rtu:1", Run: func(*suite.T) {}},
		suite.Case{Name: "planted/peer-faults", Ranks: 3, Run: peerFaults},
		suite.Case{Name: "planted/suspended-once", Run: func(t *suite.T) {
			if os.Mkdir(os.Getenv("PLANTED_MARK"), 0o700) == nil {
				t.Must(exec.Command("sh", "-c",
					`kill -STOP $PPID; until grep -q '^State:.T' /proc/$PPID/status; do :; done; kill -CONT $PPID`).Run())
				t.Errorf("a timer fired", "")
			}
		}},
		suite.Case{Name: "planted/thawed-then-fails", Ranks: 2, Run: func(t *suite.T) {
			if t.Rank() == 1 {
				t.Freeze()
			} else {
				t.Barrier("frozen")
				t.Thaw(1)
				t.Errorf("wrong", "")
			}
		}},
		suite.Case{Name: "planted/race-always", Run: func(t *suite.T) { t.Errorf("lost the race", "") }},
		suite.Case{Name: "planted/race-once", Run: func(t *suite.T) {
			if os.Mkdir(os.Getenv("PLANTED_MARK"), 0o700) == nil {
				t.Errorf("lost the race", "")
			}
		}},
		suite.Case{Name: "planted/sweep", Sweep: true, Run: func(t *suite.T) {
			suite.Equal(t, "not the second run", true, t.Iteration() != 2)
			t.Figure("runs", float64(t.Iteration()))
			if t.Iteration() == 4 {
				t.EndSweep()
			}
		}},
		suite.Case{Name: "planted/settings", Env: map[string]string{"DAPL_UCM_RETRY": "3"}, Run: func(*suite.T) {}},
		suite.Case{Name: "planted/machine-trouble", Run: func(t *suite.T) { t.CannotRun(errors.New("no sockets")) }},
		suite.Case{Name: "planted/long", Thorough: true, Run: func(*suite.T) {}},
	)
	worker.MainIfWorker()
	os.Exit(m.Run())
}

func open(t *suite.T) *dapl.IA {
	ia, err := dapl.Open(t.Provider.Name)
	t.Must(err)
	return ia
}

func peerFaults(t *suite.T) {
	switch t.Rank() {
	case 1:
		t.Die()
	case 2:
		t.Freeze()
	default:
		t.Barrier("alone")
		t.Thaw(2)
	}
	all := t.Exchange("who is left", []byte("x"))
	suite.Equal(t, "the ranks that answer", "x||x", string(all[0])+"|"+string(all[1])+"|"+string(all[2]))
}
