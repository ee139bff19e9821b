package conformance

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

const (
	queueDepth    = 8
	statusSuccess = 0
	statusFlushed = 5
)

// shell drives one QP through the scenario program.
type shell struct {
	commands io.Writer
	replies  *bufio.Reader
}

func startShell(t *testing.T, cmd *exec.Cmd) shell {
	commands, err := cmd.StdinPipe()
	require.NoError(t, err)
	replies, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = os.Stderr
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return shell{commands, bufio.NewReader(replies)}
}

func (s shell) expect(t *rapid.T, want, word string, first, second int) {
	t.Helper()
	_, err := fmt.Fprintln(s.commands, word, first, second)
	require.NoError(t, err)
	reply, err := s.replies.ReadString('\n')
	require.NoError(t, err)
	if reply = strings.TrimSpace(reply); reply != want {
		t.Fatalf("%s %d %#x: got %q, want %q", word, first, second, reply, want)
	}
}

// qpModel predicts every reply of the shell.
type qpModel struct {
	shell
	kind     qpType
	state    qpState
	receives []int    // posted, and not complete
	due      []string // completions
	lastID   int
}

func outcome(ok bool) string {
	if ok {
		return "ok"
	}
	return "EINVAL"
}

// drawStep leans towards the next state and a nearly right mask: blind choices would never reach RTS.
func (m *qpModel) drawStep(t *rapid.T) (qpState, attrMask) {
	to := [...]qpState{stateInit, stateRTR, stateRTS, stateSQD, stateRTS, stateRTS, stateReset}[m.state]
	if rapid.IntRange(0, 3).Draw(t, "stray") == 3 {
		to = qpState(rapid.IntRange(int(stateReset), int(stateError)).Draw(t, "state"))
	}
	allowed, _ := transition(m.kind, m.state, to)
	mask := attrState | allowed.required | allowed.optional&attrMask(rapid.Int32().Draw(t, "optional"))
	if rapid.IntRange(0, 2).Draw(t, "spoil") == 2 {
		mask ^= rapid.SampledFrom(allAttributes).Draw(t, "bit")
	}
	return to, mask
}

func (m *qpModel) modify(t *rapid.T) {
	asked, mask := m.drawStep(t)
	to := asked
	if mask&attrState == 0 {
		to = m.state
	}
	allowed, legal := transition(m.kind, m.state, to)
	legal = legal && mask&allowed.required == allowed.required && mask&^(attrState|allowed.required|allowed.optional) == 0
	m.expect(t, outcome(legal), "modify", int(asked), int(mask))
	if legal {
		m.enter(to)
	}
}

func (m *qpModel) enter(state qpState) {
	m.state = state
	if state == stateError {
		for _, id := range m.receives {
			m.complete(id, statusFlushed)
		}
	}
	if state == stateError || state == stateReset {
		m.receives = nil
	}
}

func (m *qpModel) complete(id, status int) { m.due = append(m.due, fmt.Sprintf("%d:%d", id, status)) }

func (m *qpModel) receive(t *rapid.T) {
	if len(m.receives) == queueDepth {
		t.Skip("a device may round its depth up")
	}
	m.lastID++
	m.expect(t, outcome(m.state != stateReset), "receive", m.lastID, 0)
	if m.state != stateReset {
		m.receives = append(m.receives, m.lastID)
		m.enter(m.state)
	}
}

func (m *qpModel) send(t *rapid.T) {
	if m.state == stateSQD {
		t.Skip("a send would complete at some later step")
	}
	m.lastID++
	m.expect(t, outcome(m.state >= stateRTS), "send", m.lastID, 0)
	switch m.state {
	case stateRTS:
		m.complete(m.lastID, statusSuccess)
	case stateError:
		m.complete(m.lastID, statusFlushed)
	}
}

func (m *qpModel) check(t *rapid.T) {
	m.expect(t, strings.Join(m.due, " "), "poll", len(m.due), 0)
	m.due = nil
	m.expect(t, m.state.String(), "state", 0, 0)
}

// checkModel runs seeded sequences of steps, and makes sure that they went everywhere.
func checkModel(t *testing.T, device shell, withWork bool) {
	kinds := []qpType{typeRC, typeUD}
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		require.NoError(t, seed.Value.Set("1"))
	}
	reached := map[[2]int]bool{}
	rapid.Check(t, func(t *rapid.T) {
		m := &qpModel{shell: device, kind: rapid.SampledFrom(kinds).Draw(t, "type")}
		m.expect(t, "ok", "new", int(m.kind), 0)
		actions := map[string]func(*rapid.T){"modify": m.modify, "": func(t *rapid.T) {
			m.check(t)
			reached[[2]int{int(m.kind), int(m.state)}] = true
		}}
		if withWork {
			actions["receive"], actions["send"] = m.receive, m.send
		}
		t.Repeat(actions)
	})
	require.Len(t, reached, 6*len(kinds), "each type in each state but SQE, which only a failed send enters")
}

func TestQPFollowsItsStateMachine(t *testing.T) {
	t.Parallel()
	cmd := testenv.Command(t, testenv.Binary(t), "sim", "--", compileScenarios(t), "--shell")
	checkModel(t, startShell(t, cmd), true)
}
