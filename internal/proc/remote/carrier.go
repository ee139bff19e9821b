package remote

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// hangUpLimit is how long a launcher has to end once its stdin is closed.
	hangUpLimit = 5 * time.Second
	// keptComplaint is how much of the end of a launcher's stderr is kept.
	keptComplaint = 2048
)

// carrier is a running ssh, srun or the like.
type carrier struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	stderr tail
	// hangUp ends it, and says how it ended. It may be called again.
	hangUp func() string
}

func startCarrier(words []string) (*carrier, error) {
	c := &carrier{cmd: exec.Command(words[0], words[1:]...)}
	// Ctrl-C is ours to handle: the connection must last until the workers have been ended.
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	c.cmd.Stderr, c.cmd.WaitDelay = &c.stderr, time.Second
	stdout, far, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = far.Close() }()
	c.stdout, c.cmd.Stdout = stdout, far
	if c.stdin, err = c.cmd.StdinPipe(); err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		_ = stdout.Close()
		return nil, err
	}
	c.hangUp = sync.OnceValue(c.end)
	return c, nil
}

// kill asks first, since srun cancels its step on SIGTERM but could not on SIGKILL.
func (c *carrier) kill() {
	_ = c.cmd.Process.Signal(syscall.SIGTERM)
	time.AfterFunc(hangUpLimit, func() { _ = c.cmd.Process.Kill() })
	_ = c.stdin.Close()
	_ = c.stdout.Close()
}

func (c *carrier) end() string {
	_ = c.stdin.Close()
	defer time.AfterFunc(hangUpLimit, c.kill).Stop()
	_ = c.cmd.Wait()
	_ = c.stdout.Close()
	ending := fmt.Sprintf("%s ended with %s", c.cmd.Args[0], c.cmd.ProcessState)
	if said := strings.TrimSpace(strings.ReplaceAll(string(c.stderr), "\r", "")); said != "" {
		return said + " (" + ending + ")"
	}
	return ending
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-keptComplaint):]
	return len(data), nil
}
