package exit

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// OnSignal returns a context that ends, with Interrupted as its cause, at the first SIGINT,
// SIGTERM or SIGHUP. A second one ends the process without waiting for its clean-up.
func OnSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	received := make(chan os.Signal, 2)
	signal.Notify(received, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // nohup stays in force.
		signal.Notify(received, syscall.SIGHUP)
	}
	go func() {
		cancel(Interrupted((<-received).(syscall.Signal)))
		os.Exit(OfSignal((<-received).(syscall.Signal)))
	}()
	return ctx
}
