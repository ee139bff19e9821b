package harness

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Resource is a kind of thing that a provider takes and must give back.
type Resource string

// Verbs and rdmacm objects, which are tracked by handle whoever makes them.
const (
	AH          Resource = "ah"
	QP          Resource = "qp"
	CQ          Resource = "cq"
	SRQ         Resource = "srq"
	MR          Resource = "mr"
	PD          Resource = "pd"
	CompChannel Resource = "comp_channel"
	Context     Resource = "context"
	CMID        Resource = "cm_id"
	CMChannel   Resource = "cm_channel"
)

// What the provider's own code takes from the C library. Its CM objects are made of these.
const (
	HeapBlocks  Resource = "heap_blocks"
	HeapBytes   Resource = "heap_bytes"
	Descriptors Resource = "descriptors"
	Threads     Resource = "threads"
)

// Resources lists every resource, in the order in which reports show them.
func Resources() []Resource {
	return []Resource{AH, QP, CQ, SRQ, MR, PD, CompChannel, Context, CMID, CMChannel,
		HeapBlocks, HeapBytes, Descriptors, Threads}
}

// IsObject reports whether r is a verbs or rdmacm object.
func (r Resource) IsObject() bool {
	return r != HeapBlocks && r != HeapBytes && r != Descriptors && r != Threads
}

// Count is the history of one resource since the process began.
type Count struct {
	Made  int64 `json:"made"`
	Freed int64 `json:"freed"`
	// Peak is the most that were live at once.
	Peak int64 `json:"peak"`
	Live int64 `json:"left"`
}

// Snapshot is what this process holds at one moment, as seen from below the provider.
type Snapshot struct {
	Counts map[Resource]Count `json:"counts"`
	// DeferredAHs counts the address handles that were still live after a successful ah_free.
	DeferredAHs int64 `json:"deferred_ahs"`
	// Misuses counts double destroys, uses after destroy, destroys of objects in use, and address
	// handles that outlived their endpoint.
	Misuses int64 `json:"misuses"`
	// Device is what the device told the provider that it offers.
	Device Device `json:"device"`
	// Requested is what the provider last asked of the device.
	Requested Requested `json:"requested"`
}

// Live is how many of r are held.
func (s Snapshot) Live(r Resource) int64 { return s.Counts[r].Live }

// Since compares s with an earlier snapshot.
func (s Snapshot) Since(before Snapshot) Growth {
	growth := Growth{}
	for _, r := range Resources() {
		if change := s.Live(r) - before.Live(r); change != 0 {
			growth[r] = change
		}
	}
	return growth
}

// Growth is the change in what is held. A resource that did not change is absent.
type Growth map[Resource]int64

// Grew reports whether more of any resource is held.
func (g Growth) Grew() bool {
	for _, change := range g {
		if change > 0 {
			return true
		}
	}
	return false
}

// String reads like "ah +1, heap_bytes -448".
func (g Growth) String() string {
	var parts []string
	for _, r := range Resources() {
		if g[r] != 0 {
			parts = append(parts, fmt.Sprintf("%s %+d", r, g[r]))
		}
	}
	if len(parts) == 0 {
		return "no change"
	}
	return strings.Join(parts, ", ")
}

// Snapshotter is how a test takes snapshots. It fails where nothing is watching: it never
// returns an empty snapshot in place of an error.
type Snapshotter func() (Snapshot, error)

// Await takes snapshots until one satisfies done, since providers free much of what they hold on
// their own threads, after the call has returned. If ctx ends first, it returns the last snapshot
// and false.
func (take Snapshotter) Await(ctx context.Context, done func(Snapshot) bool) (Snapshot, bool, error) {
	const longestPause = 10 * time.Millisecond
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, longestPause) {
		// The last snapshot is taken after the deadline, however long this goroutine was held up.
		expired := ctx.Err() != nil
		snapshot, err := take()
		if err != nil {
			return snapshot, false, err
		}
		if ok := done(snapshot); ok || expired {
			return snapshot, ok, nil
		}
		time.Sleep(pause)
	}
}
