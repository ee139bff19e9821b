package session

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/host/setting"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// Ground is what a side stands on. Each command's terms embed it.
type Ground struct {
	// Kind is empty from a release that did not say.
	Kind harness.Kind `json:"kind"`
	// Fabric identifies the software fabric. It is empty on hardware.
	Fabric   string            `json:"fabric"`
	Settings map[string]string `json:"settings"`
}

func (g Ground) ground() Ground { return g }

// Ground describes this side.
func (s *Session) Ground() Ground {
	own := Ground{Kind: s.Provider.Kind, Settings: setting.Of(os.Environ())}
	if s.Provider.Software {
		host, _ := os.Hostname()
		own.Fabric = host + ":" + os.Getenv(softib.Variable)
	}
	return own
}

// Agree swaps terms with the peer, and returns both sides' by role, so that both draw the same
// conclusion. It refuses sides that could never reach each other, and warns of settings that differ.
func Agree[T interface{ ground() Ground }](s *Session, name string, own T) ([]T, error) {
	s.Step("agree on the test")
	late := fmt.Errorf("%w after %v", link.ErrTimeout, s.Timeout)
	ctx, cancel := awake.WithTimeout(s.Context(), s.Timeout, late)
	defer cancel()
	terms, err := Share(ctx, s, name, own)
	if err != nil {
		return nil, err
	}
	theirs := terms[s.Role.Other()].ground()
	if theirs.Kind == "" {
		return terms, nil
	}
	for _, finding := range diagnose.CompareSettings(own.ground().Settings, theirs.Settings) {
		s.Warnf("%v", finding)
	}
	return terms, sameGround(terms[ucm.Server].ground(), terms[ucm.Client].ground())
}

func sameGround(server, client Ground) error {
	switch {
	case server.Kind != client.Kind && server.Kind != harness.Unknown && client.Kind != harness.Unknown:
		return link.Unfitf("the server's provider is %s and the client's is %s; each kind talks only to itself",
			server.Kind, client.Kind)
	case (server.Fabric == "") != (client.Fabric == ""):
		return link.Unfitf("one side is on the software fabric and the other on hardware")
	case server.Fabric != client.Fabric:
		return link.Unfitf("the sides are on different software fabrics (%s and %s); one joins only the processes of "+
			"one user, on one machine, inside the same sim or outside any", server.Fabric, client.Fabric)
	}
	return nil
}

// Share contributes a value, and returns every side's. To wait for the others is not to hang.
func Share[V any](ctx context.Context, s *Session, name string, value V) ([]V, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	s.watchdog.pause()
	all, err := s.Group.Exchange(ctx, name, encoded)
	s.watchdog.feed()
	if err != nil {
		return nil, err
	}
	values := make([]V, len(all))
	for rank, data := range all {
		if err := json.Unmarshal(data, &values[rank]); err != nil {
			return nil, fmt.Errorf("what rank %d said at %q is garbled: %w", rank, name, err)
		}
	}
	return values, nil
}
