package pair

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/daplharness/dtestx/atomics"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/session"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// proposal is what each of our sides tells the other before the test.
type proposal struct {
	session.Ground
	Test  Test  `json:"test"`
	Given Given `json:"given"`
}

// agree settles the test with a peer of ours.
func (s *side) agree() error {
	offers, err := session.Agree(s.Session, "options", proposal{s.Ground(), s.test, s.params.Given})
	if err != nil {
		return err
	}
	agreed, err := settle(offers[ucm.Server], offers[ucm.Client])
	if err != nil || agreed == s.test {
		return err
	}
	s.test, s.UD = agreed, agreed.UD()
	s.Printf("Taking the client's options: %v", agreed)
	s.announce()
	return cmp.Or(diagnose.Ready(s.Provider, s.UD), s.test.check(s.Link.Attributes))
}

// settle returns the client's test, unless the server was given something else.
func settle(server, client proposal) (Test, error) {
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
		return Test{}, link.Unfitf("the options conflict: %s; a server takes from its client those that it is not given",
			strings.Join(conflicts, "; "))
	case theirs.Bytes != ours.Bytes && theirs.Bytes > atomics.MaxPeerBytes:
		return Test{}, link.Unfitf("the client has -b %d, and a server takes at most %d from its client; "+
			"give it the same -b", theirs.Bytes, atomics.MaxPeerBytes)
	}
	return theirs, theirs.Validate()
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
