package explore

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/daplharness/dtestx/internal/base/textfile"
	"github.com/daplharness/dtestx/internal/preload/softib"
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
	text, err := textfile.Read(path, maxReplaySize)
	if err != nil {
		return Replay{}, err
	}
	replay, err := parseReplay(text)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("line %d: %s cannot be a JSON %.60s", textfile.Line(text, int(mistyped.Offset)),
			cmp.Or(mistyped.Field, "the file"), mistyped.Value)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", textfile.Line(text, int(syntax.Offset)), err)
	}
	if err != nil {
		return replay, fmt.Errorf("%s is not a usable replay: %.500s", path, err.Error())
	}
	return replay, nil
}

func parseReplay(text []byte) (replay Replay, err error) {
	var header struct {
		Version int `json:"version"`
	}
	switch err := json.Unmarshal(text, &header); {
	case err != nil:
		return replay, err
	case header.Version == 0:
		return replay, errors.New("it has no version")
	case header.Version != ReplayVersion:
		return replay, fmt.Errorf("it has version %d, and this dtestx reads version %d", header.Version, ReplayVersion)
	}
	lines, err := placesIn(text)
	if err == nil {
		err = json.Unmarshal(text, &replay)
	}
	if err != nil {
		return replay, err
	}
	// A page or a mail that the file was pasted from may have added blanks, or changed them.
	for _, field := range []*string{&replay.Signature, &replay.Provider, &replay.Profile} {
		*field = strings.TrimSpace(strings.ReplaceAll(*field, "\u00a0", " "))
	}
	if err := softib.CheckProfile(replay.Profile); err != nil {
		return replay, fmt.Errorf("line %d: %w", lines["profile"], err)
	}
	if invalid, is := errors.AsType[scenario.Invalid](replay.Scenario.Validate()); is {
		path := "scenario." + invalid.Path
		for lines[path] == 0 { // A key that is missing has the line of what should hold it.
			path = path[:max(strings.LastIndex(path, "."), 0)]
		}
		return replay, fmt.Errorf("line %d: %w", lines[path], invalid)
	}
	return replay, nil
}
