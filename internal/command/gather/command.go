package gather

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/daplharness/dtestx/internal/base/exit"
)

// windUp is how long an interrupted command has to write its partial report.
const windUp = 30 * time.Second

// run includes what one of our commands prints, and its JSON, which it also returns.
func (g *gathering) run(ctx context.Context, name, holds string, args ...string) []byte {
	if ctx.Err() != nil {
		return nil
	}
	path := filepath.Join(g.dir, "results.json")
	defer func() { _ = os.Remove(path) }()
	g.includeOutput(ctx, item{Name: name + ".txt", Holds: holds, Command: args}, "--json", path)
	results, err := os.ReadFile(path)
	g.include(item{Name: name + ".json", Holds: "the same, in full", Error: exit.Message(err)}, results)
	return results
}

// runForText is run for a command that has no JSON.
func (g *gathering) runForText(ctx context.Context, name, holds string, args ...string) {
	if ctx.Err() == nil {
		g.includeOutput(ctx, item{Name: name + ".txt", Holds: holds, Command: args})
	}
}

func (g *gathering) includeOutput(ctx context.Context, file item, moreArgs ...string) {
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, "/proc/self/exe", slices.Concat(file.Command, moreArgs)...)
	cmd.Args[0], cmd.Stdout, cmd.Stderr = os.Args[0], &output, &output
	// In our process group it would get a Ctrl-C twice, and take the second for "do not wind up".
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGINT) }
	cmd.WaitDelay = windUp
	if err := cmd.Run(); cmd.ProcessState == nil {
		file.Error = exit.Message(err)
	} else {
		file.Ended = cmd.ProcessState.String()
	}
	g.include(file, output.Bytes())
}
