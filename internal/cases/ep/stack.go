package ep

/*
#include <errno.h>
#include <unistd.h>

// It waits in here, since Go's scheduler would use this stack too.
static void clear_and_stay(int line)
{
	volatile char stack[16384];
	char byte = 0;

	for (size_t i = 0; i < sizeof(stack); i++)
		stack[i] = 0;
	if (write(line, &byte, 1) == 1)
		while (read(line, &byte, 1) < 0 && errno == EINTR)
			;
	close(line);
}
*/
import "C"

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// onDeadStack makes a call on a thread whose stack is then cleared, and stays so until the case is over. A
// provider that has kept a pointer into it fails in the same way each time.
func onDeadStack(t *suite.T, call func() error) error {
	line := stage.FromHost(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))(t)
	near, result := os.NewFile(uintptr(line[0]), "line"), make(chan error, 1)
	t.Cleanup(func() { _ = near.Close() })
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		result <- call()
		C.clear_and_stay(C.int(line[1]))
	}()
	stage.FromHost(near.Read(make([]byte, 1)))(t)
	return <-result
}
