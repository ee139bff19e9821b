// Package group implements harness.Group over byte streams. Every rank has one stream to a Hub,
// which matches their collective calls and spreads the first failure.
package group

import (
	"bytes"
	"io"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/frame"
)

// Limits on what one rank may send.
const (
	// MaxContribution is the most that a rank may give to one Exchange, in bytes.
	MaxContribution = 4 << 20
	// maxReason is where the text of a failure is cut.
	maxReason = 4096
)

type operation string

const (
	opArrive  operation = "arrive"  // to the hub: the rank is in a collective call
	opFail    operation = "fail"    // to the hub: the rank has failed
	opLeave   operation = "leave"   // to the hub: the rank has finished
	opRelease operation = "release" // from the hub: every rank has arrived
	opFailed  operation = "failed"  // from the hub: the group has failed
	opNote    operation = "note"    // either way: data for the code around the group
	opLine    operation = "line"    // either way: bytes for the other rank of a pair, or with none, the end of them
)

type message struct {
	Op      operation          `json:"op"`
	Name    string             `json:"name,omitempty"`
	Data    []byte             `json:"data,omitempty"`
	All     [][]byte           `json:"all,omitempty"`
	Failure *harness.RankError `json:"failure,omitempty"`
}

// lineMark begins a frame that holds the bytes of an opLine as they are. A split case sends too many for JSON.
const lineMark = "\x00"

func (m message) write(stream io.Writer) error {
	if m.Op == opLine {
		return frame.WriteBytes(stream, append([]byte(lineMark), m.Data...))
	}
	return frame.Write(stream, m)
}

func readMessage(stream io.Reader) (message, error) {
	body, err := frame.ReadBytes(stream)
	if data, isLine := bytes.CutPrefix(body, []byte(lineMark)); isLine || err != nil {
		return message{Op: opLine, Data: data}, err
	}
	return frame.Decode[message](body)
}

func clip(text string) string {
	if len(text) > maxReason {
		return text[:maxReason] + "..."
	}
	return text
}
