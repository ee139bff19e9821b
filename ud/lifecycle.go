package ud

import (
	"context"
	"fmt"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/link"
)

// Lifecycle is a scenario that resolves and frees address handles over and over on one endpoint, and
// measures what the provider keeps. Rank 0 is the passive side, and every other rank resolves it.
// Each resolution carries one datagram each way, as late as the order of freeing allows.
type Lifecycle struct {
	// Active and Passive are how each side frees what a resolution gave it.
	Active, Passive Order
	// Cycles is the number of measured cycles. One more comes first, to fill the provider's caches.
	Cycles int
	// Resolutions is how many each active rank makes in a cycle, one after another.
	Resolutions int
	// Settle is how long the provider may take, after a cycle, to give back the CM objects that it
	// agreed to free. Zero does not wait. On ucm's active side that takes DAPL_UCM_WAIT_TIME.
	Settle time.Duration
	// ExtensionVersion, if not zero, is assumed in place of the provider's.
	ExtensionVersion int
}

// Member is one rank of a Lifecycle.
type Member struct {
	IA       *dapl.IA
	Group    harness.Group
	Snapshot harness.Snapshotter
	// Qualifier is where rank 0 listens. Other ranks need none.
	Qualifier uint64
	// Timeout limits the wait for each event.
	Timeout time.Duration
}

// LifecycleReport is what one rank measured.
type LifecycleReport struct {
	Frees Frees `json:"frees"`
	// Resolutions counts those of the measured cycles in which this rank took part.
	Resolutions int `json:"resolutions"`
	// WarmUp is the growth in the first cycle, and Cycles that in each later one.
	WarmUp harness.Growth   `json:"warm_up"`
	Cycles []harness.Growth `json:"growth_by_cycle"`
	// Growth is the sum of Cycles, all while the endpoint lived.
	Growth harness.Growth `json:"growth"`
	// Returned is true if at least one heap block came back for each successful cm_free, while the
	// endpoint lived.
	Returned bool `json:"cm_memory_returned"`
	// Deferred counts the address handles that were still live after a successful ah_free.
	Deferred int64 `json:"deferred_ahs"`
	// AfterEndpoint compares the moment after dat_ep_free with that before dat_ep_create.
	AfterEndpoint harness.Growth `json:"after_ep_free"`
}

// PerResolution is the growth of a resource for each measured resolution.
func (r LifecycleReport) PerResolution(resource harness.Resource) float64 {
	if r.Resolutions == 0 {
		return 0
	}
	return float64(r.Growth[resource]) / float64(r.Resolutions)
}

// Run plays one rank of the scenario. An error means that it could not be played to its end; what
// the measurements should be is for the caller to say.
func (l Lifecycle) Run(ctx context.Context, member Member) (report LifecycleReport, err error) {
	if err := l.check(member); err != nil {
		return report, err
	}
	p := &player{Lifecycle: l, Member: member}
	defer func() {
		if closeErr := p.close(); err == nil {
			err = closeErr
		}
	}()
	if err := p.setUp(ctx); err != nil {
		return report, err
	}
	start, err := member.Snapshot()
	if err != nil {
		return report, err
	}
	if err := p.createEndpoint(); err != nil {
		return report, err
	}
	err = p.measure(ctx, &report)
	report.Frees = p.table.Frees
	if err != nil {
		return report, err
	}
	if err := p.ep.Close(); err != nil {
		return report, err
	}
	end, err := member.Snapshot()
	report.AfterEndpoint, report.Deferred = end.Since(start), end.DeferredAHs-start.DeferredAHs
	return report, err
}

func (l Lifecycle) check(member Member) error {
	switch {
	case l.Cycles < 1 || l.Resolutions < 1:
		return link.Unfitf("a lifecycle needs at least one cycle and one resolution, not %d and %d", l.Cycles, l.Resolutions)
	case !l.Active.valid() || !l.Passive.valid():
		return link.Unfitf("no such order of freeing: %v on the active side, %v on the passive", l.Active, l.Passive)
	case member.Group.Size() < 2:
		return link.Unfitf("a lifecycle needs at least two ranks")
	case member.Snapshot == nil:
		return link.Unfitf("a lifecycle needs snapshots, which come from the ledger")
	}
	return nil
}

func (p *player) measure(ctx context.Context, report *LifecycleReport) error {
	first, err := p.Snapshot()
	if err != nil {
		return err
	}
	var warm, previous harness.Snapshot
	for cycle := 0; cycle <= p.Cycles; cycle++ {
		// No rank starts a cycle while another still measures the last.
		if err := p.Group.Barrier(ctx, "cycle"); err != nil {
			return err
		}
		if err := p.playCycle(ctx); err != nil {
			return err
		}
		now, err := p.awaitReturn(ctx, first, report)
		if err == nil && cycle == p.Cycles && report.Returned {
			now, err = p.awaitRest(ctx, warm, now)
		}
		if err != nil {
			return fmt.Errorf("take a snapshot: %w", err)
		}
		if cycle == 0 {
			warm, report.WarmUp = now, now.Since(first)
		} else {
			report.Cycles, report.Growth = append(report.Cycles, now.Since(previous)), now.Since(warm)
			report.Resolutions += p.perCycle()
		}
		previous = now
	}
	return p.Group.Barrier(ctx, "cycles measured")
}

// awaitReturn waits for the provider's threads to free the CM objects. A provider that has failed
// to once is not waited for again.
func (p *player) awaitReturn(ctx context.Context, first harness.Snapshot,
	report *LifecycleReport) (harness.Snapshot, error) {
	due := int64(p.table.Frees.CM.Succeeded)
	ctx, cancel := awake.WithTimeout(ctx, p.Settle, nil)
	defer cancel()
	now, returned, err := p.Snapshot.Await(ctx, func(s harness.Snapshot) bool {
		return s.Counts[harness.HeapBlocks].Freed-first.Counts[harness.HeapBlocks].Freed >= due
	})
	if report.Returned = returned && due > 0; !returned {
		p.Settle = 0
	}
	return now, err
}

// awaitRest gives whatever goes with the last CM object the time to follow it, before growth is
// called a leak.
func (p *player) awaitRest(ctx context.Context, warm, now harness.Snapshot) (harness.Snapshot, error) {
	const shareOfSettle = 25
	for {
		ctx, cancel := awake.WithTimeout(ctx, p.Settle/shareOfSettle, nil)
		next, changed, err := p.Snapshot.Await(ctx, func(s harness.Snapshot) bool {
			return !s.Since(warm).Grew() || now.Since(s).Grew()
		})
		cancel()
		if err != nil || !changed || !next.Since(warm).Grew() {
			return next, err
		}
		now = next
	}
}
