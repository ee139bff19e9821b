package ep

// #include <stddef.h>
// static void scribble(void) {
// 	volatile char stack[16384];
// 	for (size_t i = 0; i < sizeof(stack); i++)
// 		stack[i] = 0;
// }
import "C"

import (
	"runtime"

	"github.com/daplharness/dtestx/internal/suite"
)

// onDeadStack makes a call on a thread whose stack is then cleared, and stays so until the case is over. A
// provider that has kept a pointer into it fails in the same way each time.
func onDeadStack(t *suite.T, call func() error) error {
	result, over := make(chan error), make(chan struct{})
	t.Cleanup(func() { close(over) })
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := call()
		C.scribble()
		result <- err
		<-over
	}()
	return <-result
}
