package measure

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/command/bench/verbs"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ud"
)

// The bounds of a plan, which hold whatever a client sends.
const (
	MaxBytes      = 1 << 30
	MaxIterations = 1 << 36
	MaxDuration   = 7 * 24 * time.Hour
	MaxDepth      = 1 << 16
	MaxCount      = 1000
	maxSizes      = 32
	// maxBuffers bounds the bytes that a side registers, and maxQueued its places in work queues.
	maxBuffers = 4 << 30
	maxQueued  = 1 << 20
)

const (
	wordSize  = 8
	cacheLine = 64
	pageSize  = 4096
	// perftest signals one transfer in usualModeration, and every one above moderatedUpTo bytes.
	usualModeration = 100
	moderatedUpTo   = 8 << 10
	// verifyBudget is what the default depths let each of a side's two buffers grow to under Verify.
	verifyBudget = 32 << 20
)

// Via says which interface a test goes through.
type Via string

// The interfaces.
const (
	ViaDAT   Via = "DAT"
	ViaVerbs Via = "verbs"
	// ViaBoth takes them in turns, to find what the provider adds.
	ViaBoth Via = "both"
)

// Types are the transports.
var Types = []verbs.Type{verbs.RC, verbs.UC, verbs.UD, verbs.XRC, verbs.SRD}

// Plan is all that a client asks of a server. It names no provider, library or file.
type Plan struct {
	Test Test `json:"test"`
	// Via is what the test runs on, and Type its transport. DAT has only RC and UD.
	Via  Via        `json:"via"`
	Type verbs.Type `json:"type"`
	// CM connects verbs through librdmacm, and SRQ gives all endpoints one receive queue.
	CM  bool `json:"cm"`
	SRQ bool `json:"srq"`
	// Tuning is the client's. A server on verbs follows it where it has none of its own.
	Tuning Tuning `json:"tuning"`
	// Swap makes the atomic tests compare and swap, where they would fetch and add.
	Swap bool `json:"swap"`
	// Sizes ascend. With ToMTU, a sweep of datagrams stops at the MTU and is not refused there.
	Sizes []int `json:"sizes"`
	ToMTU bool  `json:"to_mtu"`
	// Each size gets Warmup untimed iterations on each endpoint, and then Iterations, or as many as
	// fit in Duration. The whole sweep runs Count times.
	Warmup     int64         `json:"warmup"`
	Iterations int64         `json:"iterations"`
	Duration   time.Duration `json:"duration"`
	Count      int           `json:"count"`
	// Endless repeats the sweep until a side is interrupted.
	Endless bool `json:"endless"`

	Endpoints int `json:"endpoints"`
	// TxDepth and RxDepth are for each endpoint. Moderation is how many transfers share one
	// completion. Zero is the default, which depends on the sizes and the devices.
	TxDepth    int `json:"tx_depth"`
	RxDepth    int `json:"rx_depth"`
	Moderation int `json:"moderation"`
	// Reads is how many reads or atomics an endpoint may have in flight. Zero is as many as the devices allow.
	Reads int `json:"reads"`

	Bidirectional bool `json:"bidirectional"`
	Events        bool `json:"events"`
	Verify        bool `json:"verify"`
}

// DefaultPlan has perftest's defaults.
func DefaultPlan(test Test) Plan {
	p := Plan{Test: test, Via: ViaDAT, Type: verbs.RC, Sizes: []int{64 << 10}, ToMTU: true, Warmup: 100,
		Iterations: 1000, Count: 1, Endpoints: 1}
	if test == Resolve {
		p.Type = verbs.UD
	}
	switch {
	case test.Atomic():
		p.Sizes[0] = wordSize
	case !test.Sized():
		p.Sizes[0] = 0
	case test.Kind() == Latency:
		p.Sizes[0] = 2
	case test == WriteBW:
		p.Iterations = 5000
	}
	return p
}

// Validate refuses a plan that no provider could run. It speaks in terms of the command's flags.
func (p Plan) Validate() error {
	kind := p.Test.Kind()
	if kind == 0 {
		return fmt.Errorf("there is no test %.40q; there are %s", p.Test, strings.Join(Names(), ", "))
	}
	if !slices.Contains(Types, p.Type) || !slices.Contains([]Via{ViaDAT, ViaVerbs, ViaBoth}, p.Via) {
		return fmt.Errorf("there is no transport %.40q on %.40q", p.Type, p.Via)
	}
	inDAT, form := p.Type == verbs.RC || p.Type == verbs.UD, fmt.Sprintf("has no %s form; ", p.Type)
	for _, rule := range []struct {
		broken bool
		text   string
	}{
		{p.Type != verbs.UD && p.Test == Resolve, "is for UD only"},
		{p.Type.Datagram() && !p.Test.Sends() && p.Test != Resolve, form + "only send-bw and send-lat have"},
		{p.Type == verbs.UC && !p.Test.Sends() && !p.Test.writes(), form + "only the send and write tests have"},
		{p.Type == verbs.XRC && kind == Rate, form + "only the bandwidth and latency tests have"},
		{!inDAT && p.Via != ViaVerbs, fmt.Sprintf("cannot go through DAT, which has no %s, only RC and UD", p.Type)},
		{!inDAT && p.CM, fmt.Sprintf("takes no -R with %s: that connects only RC and UD", p.Type)},
		{p.CM && p.Via == ViaDAT, "takes no -R through DAT; a cma provider connects that way"},
		{p.SRQ && p.Via != ViaVerbs, "takes --use-srq only with --verbs: its DAT endpoints have their own receive queues"},
		{p.SRQ && kind == Rate, "receives nothing, so it takes no --use-srq"},
		{p.Type == verbs.SRD && p.Moderation > 1, "takes no -Q above 1 with SRD, where every request completes"},
		{p.Reads != 0 && !p.Test.fetches(), "neither reads nor does atomics, so it takes no -o"},
		{p.Endless && (p.Duration == 0 || len(p.Sizes) > 1 || p.Count > 1),
			"takes no -n, --count or sweep with --run_infinitely, which repeats one size for -D each time"},
		{p.Swap && !p.Test.Atomic(), "takes no -A"},
		{p.Bidirectional && kind != Bandwidth, "takes no -b; only the bandwidth tests do"},
		{p.Endpoints > 1 && kind != Bandwidth, "takes no -q; only the bandwidth tests do"},
		{p.RxDepth != 0 && !p.Test.Sends(), "posts no receives, so it takes no -r"},
		{p.Moderation != 0 && kind != Bandwidth && !p.Test.pingPong(), "takes no -Q"},
		{p.TxDepth != 0 && (p.Test == Register || kind == Latency && !p.Test.pingPong()),
			"does one thing at a time, so it takes no -t"},
		{p.Events && p.Test == WriteLat, "watches memory and gets no event, so it takes no -e"},
		{!p.Test.Sized() && !slices.Equal(p.Sizes, DefaultPlan(p.Test).Sizes), "has no choice of size"},
		{(p.Iterations == 0) == (p.Duration == 0), "needs either -n or -D, and more than zero"},
		{len(p.Sizes) == 0 || len(p.Sizes) > maxSizes || !slices.IsSorted(p.Sizes),
			fmt.Sprintf("needs from 1 to %d ascending sizes", maxSizes)},
	} {
		if rule.broken {
			return fmt.Errorf("%s %s", p.Test, rule.text)
		}
	}
	mostTx, leastSize := MaxDepth, 0
	if kind == Rate {
		mostTx = roundSize
	}
	if p.Test.Sized() {
		leastSize = 1
	}
	return cmp.Or(
		within("size", p.Sizes[0], leastSize, MaxBytes), within("size", p.largest(), leastSize, MaxBytes),
		within("-n", p.Iterations, 0, MaxIterations), within("--warmup", p.Warmup, 0, MaxIterations),
		within("-D", p.Duration, 0, MaxDuration), within("--count", p.Count, 1, MaxCount),
		within("-q", p.Endpoints, 1, link.MaxEndpoints), within("-t", p.TxDepth, 0, mostTx),
		within("-r", p.RxDepth, 0, MaxDepth), within("-Q", p.Moderation, 0, MaxDepth),
		within("-o", p.Reads, 0, mostReads), p.Tuning.Validate())
}

func within[N cmp.Ordered](name string, value, least, most N) error {
	if value < least || value > most {
		return fmt.Errorf("%s %v: it must be from %v to %v", name, value, least, most)
	}
	return nil
}

// Settle fills in what the plan leaves to the defaults, so that it fits the limits if it can.
func (p Plan) Settle(l Limits) Plan {
	p.CM = p.Via != ViaDAT && (p.CM || l.NeedsCM || p.Test == Connect || p.Test == Resolve)
	if l.SignalsAll && p.Test.Kind() != Rate {
		p.Moderation = 1
	}
	if mtu := l.MTU; p.Type.Datagram() && p.ToMTU && mtu > 0 {
		p.Sizes = slices.DeleteFunc(slices.Clone(p.Sizes), func(size int) bool { return size > mtu })
		if len(p.Sizes) == 0 {
			p.Sizes = []int{mtu}
		}
	}
	deepest := min(l.Depth, (min(l.Events, maxQueued)-controlDepth)/p.Endpoints) / p.worksEach()
	if p.Verify {
		deepest = min(deepest, verifyBudget/(p.stride()*p.Endpoints))
	}
	deepest = max(deepest, 1)
	switch {
	case p.TxDepth != 0:
	case p.Test.Kind() == Bandwidth:
		p.TxDepth = min(128, deepest)
	case p.Test == Connect || p.Test == Resolve:
		p.TxDepth = ud.MaxOutstanding
	default:
		p.TxDepth = max(1, min(p.Moderation, deepest))
	}
	if p.pooled() {
		deepest = max(min(deepest, l.Pool/p.Endpoints), 1)
	}
	if p.RxDepth == 0 && p.delivers() {
		p.RxDepth = min(512, deepest)
	}
	return p
}

// ModerationAt is how many transfers of that size share one completion.
func (p Plan) ModerationAt(size int) int {
	switch {
	case p.Moderation != 0:
		return min(p.Moderation, p.TxDepth)
	case size > moderatedUpTo:
		return 1
	}
	return min(usualModeration, p.TxDepth)
}

// pooled reports whether the endpoints share one receive queue.
func (p Plan) pooled() bool { return p.SRQ || p.Type == verbs.XRC }

// unordered reports whether transfers may overtake each other.
func (p Plan) unordered() bool { return p.Type == verbs.SRD }

func (p Plan) largest() int { return p.Sizes[len(p.Sizes)-1] }

func (p Plan) operation() dapl.Operation {
	switch {
	case p.Swap:
		return dapl.OpCmpSwap
	case p.Type.Datagram():
		return dapl.OpSendUD
	}
	return p.Test.definition().operation
}

// announces reports whether an empty send follows each write, so that the target knows when to check it.
func (p Plan) announces() bool { return p.Verify && p.Test.writes() }

// delivers reports whether the target gets a completion for each transfer.
func (p Plan) delivers() bool { return p.Test.Sends() || p.announces() }

// worksEach is how many places in the send queue one transfer takes.
func (p Plan) worksEach() int {
	if p.announces() {
		return 2
	}
	return 1
}

// header is the number of bytes ahead of a received payload.
func (p Plan) header() int {
	if p.Type == verbs.UD {
		return dapl.GRHSize
	}
	return 0
}

// stride is the distance between the slots of a buffer.
func (p Plan) stride() int {
	size, unit := max(p.largest()+p.header(), 1), cacheLine
	if size >= pageSize {
		unit = pageSize
	}
	return (size + unit - 1) / unit * unit
}

// slots is how many slots each endpoint has for its own transfers, and for the peer's. Unchecked
// transfers all share one, as in perftest.
func (p Plan) slots() (local, target int) {
	switch {
	case !p.Verify:
		return 1, 1
	case p.Test.Atomic():
		return p.TxDepth, 1
	case p.delivers():
		return p.TxDepth, p.RxDepth
	}
	return p.TxDepth, p.TxDepth
}
