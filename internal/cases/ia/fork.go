package ia

// #include <stdlib.h>
// #include <unistd.h>
// static pid_t fork_and_exit(void)
// {
// 	pid_t child = fork();
// 	if (child == 0)
// 		exit(0);
// 	return child;
// }
import "C"

import (
	"bytes"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(suite.Case{Name: "ia/fork-and-exit", Basis: suite.Robustness, Run: forkAndExit,
		Rule: "A child forked with an adapter open can exit, and its exit leaves the parent's adapter working."})
}

func forkAndExit(t *suite.T) {
	a := fixture.Open(t)
	client, server := a.Pair()
	t.Step("the child exits")
	// Unlike a child of Go's, this one runs the fork handlers and the destructors of the loaded libraries.
	child, err := C.fork_and_exit()
	if child < 0 {
		t.CannotRun(err)
	}
	suite.Equal(t, "the child's end", "exit status 0", reap(t, int(child)))
	t.Step("the parent goes on")
	fixture.Ping(client, server)
	fixture.Ping(a.Pair())
}

// reap awaits the child's end, or kills it once it has slept, or used the processor, far longer than an
// exit takes. Time spent waiting for a processor does not count.
func reap(t *suite.T, child int) string {
	const patience = 100
	var status unix.WaitStatus
	asleep, ctx := 0, t.Wait()
	for asleep < patience && ctx.Err() == nil {
		if ended, _ := unix.Wait4(child, &status, unix.WNOHANG, nil); ended == child {
			if status.Signaled() {
				return status.Signal().String()
			}
			return fmt.Sprintf("exit status %d", status.ExitStatus())
		}
		time.Sleep(t.Scale(time.Millisecond))
		if stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", child)); bytes.Contains(stat, []byte(") S ")) {
			asleep++
		}
	}
	_ = unix.Kill(child, unix.SIGKILL)
	_, _ = unix.Wait4(child, &status, 0, nil)
	return "a hang"
}
