package explore

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/daplharness/dtestx/internal/base/textfile"
	"github.com/daplharness/dtestx/internal/suite/scenario"
)

const (
	// ReplayVersion is the version of the replay format.
	ReplayVersion = 1
	maxReplaySize = 1 << 20
)

// Replay is a stored scenario, with the failure that it showed.
type Replay struct {
	Version   int    `json:"version"`
	Provider  string `json:"provider"`
	Profile   string `json:"profile,omitempty"`
	Signature string `json:"signature"`
	// Reproduced counts the runs, of Runs, in which it showed again when it was stored.
	Reproduced int               `json:"reproduced"`
	Runs       int               `json:"runs"`
	Scenario   scenario.Scenario `json:"scenario"`
}

// write stores the replay.
func (r Replay) write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// ReadReplay reads a stored replay.
func ReadReplay(path string) (Replay, error) {
	var replay Replay
	text, err := textfile.Read(path, maxReplaySize)
	if err != nil {
		return replay, err
	}
	var header struct{ Version int }
	if err = json.Unmarshal(text, &header); err == nil && header.Version == 0 {
		err = errors.New("it has no version")
	} else if err == nil && header.Version != ReplayVersion {
		err = fmt.Errorf("it has version %d, and this dtestx reads version %d", header.Version, ReplayVersion)
	}
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields() // A misspelt key would play another scenario in silence.
		err = decoder.Decode(&replay)
	}
	if err == nil {
		err = replay.Scenario.Validate()
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("line %d: %s cannot be a JSON %s", textfile.Line(text, int(mistyped.Offset)),
			cmp.Or(mistyped.Field, "the file"), mistyped.Value)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", textfile.Line(text, int(syntax.Offset)), err)
	}
	if err != nil {
		return replay, fmt.Errorf("%s is not a usable replay: %w", path, err)
	}
	// A page or a mail that the file was pasted from may have added blanks, or changed them.
	replay.Signature = strings.TrimSpace(strings.ReplaceAll(replay.Signature, "\u00a0", " "))
	return replay, nil
}
