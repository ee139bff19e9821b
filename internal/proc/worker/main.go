package worker

import (
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/base/frame"
	"github.com/daplharness/dtestx/internal/base/loadhook"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/group"
)

// MainIfWorker turns the process into a worker, and never returns, if it was started as one.
// Call it first in main, and in the TestMain of a package that launches workers.
func MainIfWorker() {
	if len(os.Args) < 2 || os.Args[1] != Command {
		return
	}
	err := serve()
	flushStdio()
	if err != nil {
		fmt.Fprintln(os.Stderr, "dtestx worker:", err)
	}
	os.Exit(exit.Status(err))
}

// serve starts the job, and returns when the launcher closes the stream. A rank that has finished
// thus stays alive for its peers, and none outlives its launcher.
func serve() error {
	lineBufferStdout()
	signal.Ignore(syscall.SIGPIPE) // The providers write to sockets without MSG_NOSIGNAL.
	syscall.CloseOnExec(ControlFD)
	if err := syscall.SetNonblock(ControlFD, true); err != nil {
		return fmt.Errorf("no control stream; only dtestx itself starts workers: %w", err)
	}
	stream := os.NewFile(ControlFD, "control")
	request, err := frame.Read[Request](stream)
	if err != nil {
		return fmt.Errorf("read the request: %w", err)
	}
	member := group.Join(stream, request.Rank, request.Size)
	rank := &Rank{Group: member, Provider: request.Provider, Log: newLog(request), member: member}
	_ = member.Note([]byte("{}")) // Whatever goes wrong from here on is not a wrapper that never started us.
	go run(rank, request)
	go func() {
		for beats := time.Tick(request.Beat); beats != nil; <-beats {
			_ = member.Note([]byte("{}"))
		}
	}()
	<-member.Closed()
	writeCoverage(request)
	return nil
}

func run(rank *Rank, request Request) {
	var ended sync.Once
	finish := func(result []byte, err error) { ended.Do(func() { rank.finish(result, err) }) }

	job := jobs[request.Job]
	if job == nil {
		finish(nil, fmt.Errorf("this binary has no job %q", request.Job))
		return
	}
	if err := checkPreloads(request); err != nil {
		finish(nil, err)
		return
	}
	loadhook.Set(func() {
		mapped, err := findMapped(request)
		if err != nil {
			finish(nil, err)
			select {} // No verdict may come from the wrong library.
		}
		rank.mapped.Store(&mapped)
		rank.note(Note{Mapped: &mapped})
	})
	finish(job(rank.Context(), rank, request.Params))
}

func (r *Rank) finish(result []byte, err error) {
	flushStdio()
	if err == nil && r.Context().Err() == nil && !r.LeavesOpen {
		ledger.Finish() // From here on, an adapter that is still open is a finding.
	}
	r.note(Note{End: &End{Result: result, Status: exit.Status(err), Error: exit.Message(err)}})
	if err != nil {
		r.Fail(err)
	}
	_ = r.member.Leave()
}

func newLog(request Request) *logrus.Entry {
	log := logrus.New()
	log.SetLevel(request.LogLevel)
	log.SetFormatter(&logrus.TextFormatter{DisableColors: true, TimestampFormat: "15:04:05.000"})
	return log.WithFields(logrus.Fields{"pid": os.Getpid(), "rank": request.Rank})
}
