package ud

import (
	"strconv"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

// MinBytes is the least buffer: the routing header and the C tool's message.
const MinBytes = dapl.GRHSize + link.DescriptorSize

// mtuAttribute is the provider's name for the path MTU.
const mtuAttribute = "DAT_IB_TRANSPORT_MTU"

// Options shape the test. Both sides must have the same.
type Options struct {
	// Endpoints is how many endpoints, resolutions and datagrams each side has.
	Endpoints int
	// Multi gives each datagram a destination endpoint of its own. Otherwise all go to the first.
	Multi bool
	// Bytes is the size of a receive buffer, with the routing header.
	Bytes int
}

// Validate returns a *link.UnfitError for options that no provider could run.
func (o Options) Validate() error {
	switch {
	case o.Endpoints < 1 || o.Endpoints > link.MaxEndpoints:
		return link.Unfitf("the number of UD endpoints must be from 1 to %d, not %d", link.MaxEndpoints, o.Endpoints)
	case o.Bytes < MinBytes:
		return link.Unfitf("a buffer of %d bytes is too small: UD needs at least %d, of which %d take the routing header",
			o.Bytes, MinBytes, dapl.GRHSize)
	}
	return nil
}

// Check returns a *link.UnfitError for options that this provider cannot run.
func (o Options) Check(attributes dapl.Attributes) error {
	named := attributes.Provider.Specific
	if !named.True(dapl.AttrUD) {
		return link.Unfitf("the provider has no UD endpoints")
	}
	text, _ := named.Lookup(mtuAttribute)
	if mtu, err := strconv.Atoi(text); err == nil && o.Bytes > mtu {
		return link.Unfitf("a buffer of %d bytes is past the UD MTU, which is %d bytes here", o.Bytes, mtu)
	}
	// ucm takes one queue pair for itself, and the first endpoint has one receive to spare.
	if most := attributes.IA.MaxEPs - 1; o.Endpoints > most {
		return link.Unfitf("the adapter has room for %d endpoints, not %d", most, o.Endpoints)
	}
	if most := attributes.IA.MaxDTOsPerEP - 1; o.receives(0) > most {
		return link.Unfitf("one endpoint of this adapter has room for %d datagrams, not %d", most, o.Endpoints)
	}
	return o.Validate()
}

// path is the endpoints between which a side's nth resolution and nth datagram go.
type path struct{ from, to uint32 }

func (o Options) path(sender ucm.Role, n uint32) path {
	switch {
	case !o.Multi:
		return path{}
	case sender == ucm.Server:
		return path{to: n}
	}
	return path{from: n, to: n}
}

// receives is how many datagrams are due at an endpoint.
func (o Options) receives(endpoint int) int {
	switch {
	case o.Multi:
		return 1
	case endpoint == 0:
		return o.Endpoints
	}
	return 0
}
