package launch

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/proc/worker"
)

// Wrapper is a command under which a worker starts, such as gdb, valgrind or strace. The empty one is none.
type Wrapper []string

// Wrap says which workers start under a Wrapper.
type Wrap struct {
	Wrapper
	// Only, if set, is the one rank to wrap. The last stands in for it in a job that has fewer.
	Only *int
	// Output receives what the wrapper and its worker print, as it comes.
	Output io.Writer
}

func (w Wrap) of(rank, ranks int) Wrapper {
	if w.Only != nil && rank != min(*w.Only, ranks-1) {
		return nil
	}
	return w.Wrapper
}

var (
	gdbs = []string{"gdb", "gdb-multiarch"}
	// inTerminal are the debuggers that take over the terminal.
	inTerminal = append([]string{"cgdb", "lldb"}, gdbs...)
	// elsewhere are those that are driven from another window.
	elsewhere = []string{"gdbserver", "lldb-server", "ddd"}
	// windows give a debugger a terminal of its own.
	windows = []string{"xterm", "uxterm", "x-terminal-emulator"}
)

// find returns the position of the first word that names one of the programs, or -1.
func (w Wrapper) find(programs ...string) int {
	return slices.IndexFunc(w, func(word string) bool { return slices.Contains(programs, filepath.Base(word)) })
}

// Debugs reports whether a person or a script may stop the worker for any length of time.
func (w Wrapper) Debugs() bool {
	return w.find(slices.Concat(inTerminal, elsewhere)...) >= 0 ||
		slices.ContainsFunc(w, func(word string) bool { return strings.HasPrefix(word, "--vgdb-error") })
}

// Interactive reports whether it reads commands from our standard input.
func (w Wrapper) Interactive() bool {
	return w.find(inTerminal...) >= 0 && w.find(windows...) < 0 && !slices.ContainsFunc(w, func(word string) bool {
		return strings.HasPrefix(word, "-batch") || strings.HasPrefix(word, "--batch")
	})
}

// Slowdown is by how much deadlines should stretch.
func (w Wrapper) Slowdown() float64 {
	switch {
	case w.find("valgrind") >= 0:
		return 20
	case len(w) > 0 && !w.Debugs():
		return 3
	}
	return 1
}

// words returns the command for a rank, ready for a program's own words to follow.
func (w Wrapper) words(rank int) []string {
	words := slices.Clone(w)
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, "{rank}", strconv.Itoa(rank))
	}
	if at := w.find(gdbs...); at >= 0 {
		// The provider is loaded only later, and writes to sockets whose peer may have gone.
		words = slices.Insert(words, at+1, "-iex", "set breakpoint pending on", "-iex", "handle SIGPIPE nostop noprint")
		if !slices.Contains(w, "--args") && !slices.Contains(w, "-args") {
			words = append(words, "--args")
		}
	}
	return words
}

// suitValgrind keeps the provider's heap the ledger's, lets the process go on after a fault in a freed block,
// and silences what valgrind takes amiss in Go's own code. The wrapper may be a script that runs it.
func (e environment) suitValgrind(dir string) error {
	options := "--soname-synonyms=somalloc=nouserintercepts --px-default=allregs-at-mem-access"
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var rules bytes.Buffer
	for kind := range strings.FieldsSeq("Cond Value1 Value2 Value4 Value8 Addr1 Addr2 Addr4 Addr8 Addr16 Addr32") {
		fmt.Fprintf(&rules, "{\ngo\nMemcheck:%s\nobj:%s\n}\n", kind, self)
	}
	path := filepath.Join(dir, "go.supp")
	if !strings.ContainsAny(path, " \t\n") {
		options += " --suppressions=" + path
	}
	e.prependOptions("VALGRIND_OPTS", options, " ")
	return os.WriteFile(path, rules.Bytes(), 0o600)
}

// wrap makes cmd, which starts a worker, start it under the wrapper. undo gives the terminal back.
func (w Wrapper) wrap(cmd *exec.Cmd, rank int) (undo func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd.Args = append(w.words(rank), self, worker.Command)
	isPreload := func(assignment string) bool { return strings.HasPrefix(assignment, preloadVariable+"=") }
	if at, set := w.find(gdbs...), slices.IndexFunc(cmd.Env, isPreload); at >= 0 && set >= 0 {
		// gdb itself deadlocks as it starts, if AddressSanitizer is preloaded into it.
		cmd.Args = slices.Insert(cmd.Args, at+1, "-iex", "set environment "+cmd.Env[set])
		cmd.Env = slices.Delete(cmd.Env, set, set+1)
	}
	if cmd.Path, err = exec.LookPath(cmd.Args[0]); err != nil {
		return nil, fmt.Errorf("--wrap: %w", err)
	}
	if !w.Interactive() {
		return func() {}, nil
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if _, err := unix.IoctlGetTermios(unix.Stdout, unix.TCGETS); err != nil {
		cmd.Stdout = os.Stderr // Ours may be a report.
	}
	if group, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP); err != nil || group != unix.Getpgrp() {
		return func() {}, nil
	}
	// In the foreground, the debugger alone gets Ctrl-C.
	modes, _ := unix.IoctlGetTermios(unix.Stdin, unix.TCGETS)
	cmd.SysProcAttr.Foreground, cmd.SysProcAttr.Ctty = true, unix.Stdin
	return func() {
		signal.Ignore(syscall.SIGTTOU)
		defer signal.Reset(syscall.SIGTTOU)
		_ = unix.IoctlSetPointerInt(unix.Stdin, unix.TIOCSPGRP, unix.Getpgrp())
		if modes != nil {
			_ = unix.IoctlSetTermios(unix.Stdin, unix.TCSETS, modes)
		}
	}, nil
}
