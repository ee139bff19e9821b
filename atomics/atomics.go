// Package atomics tests the InfiniBand extensions of a connected endpoint: RDMA write with immediate
// data, compare-and-swap and fetch-and-add.
package atomics

import (
	"context"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
)

// Limits on Options.Bytes.
const (
	// MinBytes is the size of the C tool's first message.
	MinBytes = link.DescriptorSize
	MaxBytes = 1 << 30
	// MaxPeerBytes is the largest buffer that a side allocates on its peer's word alone.
	MaxPeerBytes = 64 << 20
)

// The names of the tests, as the C tool prints them.
const (
	WriteImmediate = "RDMA_WRITE_WITH_IMMEDIATE_DATA"
	CompareAndSwap = "CMP_SWAP"
	FetchAndAdd    = "FETCH_ADD"
)

// Options shape the test. Two links must have the same.
type Options struct {
	// Bytes is the size of the write. The C tool gets one of the size that it asks for.
	Bytes int
}

// Validate returns a *link.UnfitError for options that no provider could run.
func (o Options) Validate() error {
	switch {
	case o.Bytes < MinBytes:
		return link.Unfitf("a buffer of %d bytes is too small: the connected test needs at least %d", o.Bytes, MinBytes)
	case o.Bytes > MaxBytes:
		return link.Unfitf("a buffer of %d bytes is too large: the limit is %d", o.Bytes, MaxBytes)
	}
	return nil
}

// Check returns a *link.UnfitError for options that this provider cannot run.
func (o Options) Check(attributes dapl.Attributes) error {
	if limit := attributes.IA.MaxRDMASize; o.Bytes > int(limit) {
		return link.Unfitf("a buffer of %d bytes is past the adapter's largest RDMA write, %d bytes", o.Bytes, limit)
	}
	return o.Validate()
}

// Outcome is a test that did not fail.
type Outcome struct {
	Test string `json:"test"`
	// Skipped says why it did not run. It is empty if the test passed.
	Skipped string `json:"skipped,omitempty"`
}

// Run is one side of the connected tests, on a link that has joined its peer and, as the server,
// listens. It connects, runs the tests until one fails, and disconnects. The link frees the rest.
func Run(ctx context.Context, l *link.Link, options Options) ([]Outcome, error) {
	if err := options.Check(l.Attributes); err != nil {
		return nil, err
	}
	s := &side{Link: l, Options: options}
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	var outcomes []Outcome
	for _, test := range []struct {
		name, step, attribute string
		run                   func(context.Context) error
	}{
		{WriteImmediate, "write with immediate data", "", s.writeImmediate},
		{CompareAndSwap, "compare and swap", dapl.AttrCmpAndSwap, s.compareAndSwap},
		{FetchAndAdd, "fetch and add", dapl.AttrFetchAndAdd, s.fetchAndAdd},
	} {
		l.Step(test.step)
		skipped, err := s.lacking(ctx, test.attribute)
		if err == nil && skipped == "" {
			err = test.run(ctx)
		}
		if err == nil {
			err = l.Sync(ctx, test.step+": checked", 0) // A test has passed only if it has on both sides.
		}
		switch {
		case err != nil:
			return outcomes, err
		case skipped != "":
			l.Resultf("%s test - SKIPPED: %s", test.name, skipped)
		default:
			l.Resultf("%s test - PASSED", test.name)
		}
		outcomes = append(outcomes, Outcome{test.name, skipped})
	}
	return outcomes, s.disconnect(ctx)
}

// lacking says which side's adapter does not announce the attribute, if one does not.
func (s *side) lacking(ctx context.Context, attribute string) (string, error) {
	if attribute == "" {
		return "", nil
	}
	var lack []byte
	if !s.Attributes.Provider.Specific.True(attribute) {
		lack = []byte("not supported by this adapter")
	}
	if s.WithC() {
		return string(lack), nil
	}
	peers, err := s.Swap(ctx, attribute, lack)
	if lack == nil && len(peers) > 0 {
		return "not supported by the peer's adapter", err
	}
	return string(lack), err
}
