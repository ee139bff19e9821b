package pair

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/daplharness/dtestx/atomics"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// offer is what each of our sides tells the other before the test. Both draw the same conclusion
// from the two offers, so both can say what is wrong.
type offer struct {
	Test  Test         `json:"test"`
	Given Given        `json:"given"`
	Kind  harness.Kind `json:"kind"`
	// Fabric identifies the software fabric. It is empty on hardware.
	Fabric   string            `json:"fabric"`
	Settings map[string]string `json:"settings"`
}

func (s *session) offer() offer {
	mine := offer{Test: s.test, Kind: s.rank.Provider.Kind, Settings: diagnose.SettingsOf(os.Environ())}
	if s.Meeting != nil {
		mine.Given = s.Meeting.Given
	}
	if s.rank.Provider.Software {
		host, _ := os.Hostname()
		mine.Fabric = host + ":" + os.Getenv(softib.Variable)
	}
	return mine
}

// agree settles the test with a peer of ours, and warns of settings that differ.
func (s *session) agree(ctx context.Context) error {
	s.step("agree on the test")
	var offers [2]offer
	offers[s.role] = s.offer()
	encoded, err := json.Marshal(offers[s.role])
	if err != nil {
		return err
	}
	ctx, cancel := s.limited(ctx)
	defer cancel()
	all, err := s.group.Exchange(ctx, "options", encoded)
	if err != nil {
		return err
	}
	peer := s.role.Other()
	if err := json.Unmarshal(all[peer], &offers[peer]); err != nil {
		return fmt.Errorf("the %v's options are garbled: %w", peer, err)
	}
	for _, finding := range diagnose.CompareSettings(offers[s.role].Settings, offers[peer].Settings) {
		s.warnf("%v", finding)
	}
	agreed, err := settle(offers[ucm.Server], offers[ucm.Client])
	if err != nil || agreed == s.test {
		return err
	}
	s.test = agreed
	s.printf("Taking the client's options: %v", agreed)
	s.announce()
	return s.checkFit()
}

// settle returns the client's test, unless the server was given something else.
func settle(server, client offer) (Test, error) {
	if err := sameGround(server, client); err != nil {
		return Test{}, err
	}
	ours, theirs, given := server.Test, client.Test, server.Given
	var conflicts []string
	differ := func(atServer, atClient string) {
		conflicts = append(conflicts, fmt.Sprintf("the server has %s and the client %s", atServer, atClient))
	}
	if given.Endpoints && ours.Endpoints != theirs.Endpoints {
		differ(ours.endpointFlag(), theirs.endpointFlag())
	}
	if given.Multi && ours.Multi != theirs.Multi {
		differ(ours.multiFlag(), theirs.multiFlag())
	}
	if given.Bytes && ours.Bytes != theirs.Bytes {
		differ(fmt.Sprintf("-b %d", ours.Bytes), fmt.Sprintf("-b %d", theirs.Bytes))
	}
	switch {
	case len(conflicts) > 0:
		return Test{}, link.Unfitf("the options conflict: %s; a server takes from its client those that it is not given", strings.Join(conflicts, "; "))
	case theirs.Bytes != ours.Bytes && theirs.Bytes > atomics.MaxPeerBytes:
		return Test{}, link.Unfitf("the client has -b %d, and a server takes at most %d from its client; give it the same -b", theirs.Bytes, atomics.MaxPeerBytes)
	}
	return theirs, theirs.Validate()
}

// sameGround refuses sides that could never reach each other.
func sameGround(server, client offer) error {
	switch {
	case server.Kind != client.Kind && server.Kind != harness.Unknown && client.Kind != harness.Unknown:
		return link.Unfitf("the server's provider is %s and the client's is %s; each kind talks only to itself", server.Kind, client.Kind)
	case (server.Fabric == "") != (client.Fabric == ""):
		return link.Unfitf("one side is on the software fabric and the other on hardware")
	case server.Fabric != client.Fabric:
		return link.Unfitf("the sides are on different software fabrics (%s and %s); one joins only the processes of one user, "+
			"on one machine, inside the same sim or outside any", server.Fabric, client.Fabric)
	}
	return nil
}

func (t Test) endpointFlag() string {
	if t.UD() {
		return fmt.Sprintf("-U %d", t.Endpoints)
	}
	return "the connected test"
}

func (t Test) multiFlag() string {
	if t.Multi {
		return "-m"
	}
	return "no -m"
}
