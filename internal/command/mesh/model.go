// Package mesh is the all-to-all test of N ranks. A pair of ranks that cannot talk stops nobody:
// it is recorded, and the rest go on, so that the report can say exactly which pairs failed.
package mesh

import (
	"time"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/ud"
)

// Limits of a mesh.
const (
	MaxRanks   = 4096
	MaxResends = 20
)

// Params are the same for every rank.
type Params struct {
	// Timeout limits each resolution, connection and transfer.
	Timeout time.Duration `json:"timeout"`
	// Resends is how often a datagram that did not arrive is sent again.
	Resends int `json:"resends"`
	// Offers are what the provider's kind is known to offer.
	Offers offer.Terms `json:"offers"`
	// RC connects every pair, in place of sending datagrams.
	RC bool `json:"rc,omitempty"`
}

// Phase is one part of the test.
type Phase string

// The phases.
const (
	Resolve   Phase = "resolve"
	Datagrams Phase = "datagrams"
	Connect   Phase = "connect"
	Transfers Phase = "transfers"
	Counter   Phase = "counter"
	Free      Phase = "free"
)

func (p Params) phases() []Phase {
	if p.RC {
		return []Phase{Connect, Transfers, Counter, Free}
	}
	return []Phase{Resolve, Datagrams, Counter, Free}
}

// PairFailure is something that one rank could not do with another.
type PairFailure struct {
	From   int    `json:"from"`
	To     int    `json:"to"`
	Phase  Phase  `json:"phase"`
	Reason string `json:"reason"`
}

// Loss counts the datagrams between two ranks that were lost before one arrived. UD may lose
// datagrams, so it is no failure.
type Loss struct {
	From      int `json:"from"`
	To        int `json:"to"`
	Datagrams int `json:"datagrams"`
}

// Figures are what one rank measured.
type Figures struct {
	// WireUpSeconds is how long it took to resolve all its peers, and CPUSeconds the processor time
	// of the whole test.
	WireUpSeconds float64 `json:"wire_up_seconds"`
	CPUSeconds    float64 `json:"cpu_seconds"`
	// HeapPerPeer is how much the provider's heap grew while it did so, in bytes for each peer.
	HeapPerPeer float64 `json:"heap_bytes_per_peer"`
	// PeakRSS is the most memory that the process had resident, in bytes.
	PeakRSS int64 `json:"peak_rss_bytes"`
	// ResolveMicros has the time of each resolution by peer, or 0 if there was none.
	ResolveMicros []int32  `json:"resolve_us"`
	Frees         ud.Frees `json:"frees"`
}

// observations are a worker's result.
type observations struct {
	Figures  Figures
	Failures []PairFailure
	Losses   []Loss
	// Counter is set by rank 0, and NoCounter says why there is none.
	Counter   *Total
	NoCounter string
}

// Total is the shared counter at the end.
type Total struct {
	Expected uint64 `json:"expected"`
	Actual   uint64 `json:"actual"`
}

// Rank is how one rank fared.
type Rank struct {
	Rank int    `json:"rank"`
	Host string `json:"host"`
	PID  int    `json:"pid"`
	// Phase is the last that it began, and Trouble what stopped it, unless that was another rank.
	Phase   Phase  `json:"phase"`
	Trouble string `json:"trouble,omitempty"`
	Output  string `json:"output,omitempty"`
	// Figures is nil if the rank did not finish.
	Figures *Figures `json:"figures,omitempty"`
}

// Result is the outcome of a mesh.
type Result struct {
	Provider string         `json:"provider"`
	Verdict  result.Verdict `json:"verdict"`
	Reason   string         `json:"reason"`
	Seconds  float64        `json:"seconds"`
	// RC is true if the ranks made connections. Each then counts as two resolutions.
	RC bool `json:"rc,omitempty"`
	// Culprits are the fewest ranks, hosts and links that explain the failures, and Lossy the losses.
	Culprits []Culprit `json:"culprits"`
	Lossy    []Culprit `json:"lossy"`
	// Resolutions counts those that both ends saw succeed, and WireUpSeconds is that of the slowest rank.
	Resolutions   int           `json:"resolutions"`
	WireUpSeconds float64       `json:"wire_up_seconds,omitempty"`
	FailedPairs   []PairFailure `json:"failed_pairs"`
	Losses        []Loss        `json:"losses"`
	Counter       *Total        `json:"counter,omitempty"`
	// Phases has one case for each phase.
	Phases []result.Case `json:"phases"`
	Ranks  []Rank        `json:"ranks"`

	failed bool
	// stopped says why a mesh that nothing failed did not run to its end.
	stopped string
}
