package measure

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/command/bench/verbs"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/proc/group"
	"github.com/daplharness/dtestx/internal/test/testenv"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

func TestMain(m *testing.M) { testenv.MainOnFabric(m) }

// both runs the two sides of a plan in this process, and returns the samples of its last size.
func both(t *testing.T, plan Plan) [2]Sample {
	t.Helper()
	require.NoError(t, plan.Validate())
	ia, err := dapl.Open("soft-ucm")
	require.NoError(t, err)
	var samples [2][2]Sample
	hub := group.NewHub(2)
	sides, ctx := errgroup.WithContext(t.Context())
	for _, role := range []ucm.Role{ucm.Server, ucm.Client} {
		l, err := link.NewPlain(ia, role, time.Minute, link.Observer{})
		require.NoError(t, err)
		require.NoError(t, l.Listen(uint64(1000+role)))
		member, leave := hub.Local(int(role))
		defer leave()
		var transport Transport = &DAT{ia, l}
		if plan.Via == ViaVerbs {
			transport = &Verbs{Port: verbs.Port{Device: softib.Device, Number: 1, GID: -1}}
		}
		sides.Go(func() (err error) {
			if err = l.Join(ctx, member); err == nil {
				samples[role], err = play(ctx, &Peer{Group: member, Timeout: time.Minute, Progress: func() {}}, transport, plan)
			}
			return cmp.Or(err, l.Close())
		})
	}
	require.NoError(t, sides.Wait())
	require.NoError(t, ia.Close())
	require.Equal(t, samples[0], samples[1])
	return samples[0]
}

func play(ctx context.Context, peer *Peer, transport Transport, plan Plan) (samples [2]Sample, err error) {
	limits, err := transport.Limits(plan)
	if err != nil {
		return samples, err
	}
	side, err := Prepare(ctx, peer, transport, plan.Settle(limits), limits)
	for _, size := range plan.Sizes {
		if err == nil {
			samples, err = side.Measure(ctx, size)
		}
	}
	if err == nil {
		err = side.Finish(ctx)
	}
	return samples, err
}

func brief(test Test) Plan {
	p := DefaultPlan(test)
	if p.Warmup, p.Iterations = 3, 20; test.Sized() {
		p.Sizes = []int{1, 300}
	}
	return p
}

func TestStreamsEndWithShallowQueues(t *testing.T) {
	for name, change := range map[string]func(*Plan){
		"one receive":        func(p *Plan) { p.RxDepth = 1 },
		"most credits":       func(p *Plan) { p.RxDepth, p.Endpoints = 7, 3 },
		"credit before a CQ": func(p *Plan) { p.RxDepth, p.TxDepth, p.Moderation = 4, 16, 16 },
		"UD":                 func(p *Plan) { p.Type, p.RxDepth, p.Endpoints = verbs.UD, 5, 2 },
		"SRQ":                func(p *Plan) { p.Via, p.SRQ, p.RxDepth, p.Endpoints = ViaVerbs, true, 1, 3 },
		"XRC writes":         func(p *Plan) { p.Via, p.Type, p.Test, p.Endpoints = ViaVerbs, verbs.XRC, WriteBW, 3 },
		"for a time":         func(p *Plan) { p.Iterations, p.Duration, p.Endpoints, p.RxDepth = 0, time.Millisecond, 2, 8 },
	} {
		for _, events := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, events %v", name, events), func(t *testing.T) {
				p := brief(SendBW)
				p.Bidirectional, p.Verify, p.Events, p.TxDepth = true, true, events, 8
				change(&p)
				for _, sample := range both(t, p) {
					if p.Duration == 0 {
						assert.Equal(t, p.Iterations*int64(p.Endpoints), sample.Iterations)
					}
					assert.GreaterOrEqual(t, sample.Elapsed, max(p.Duration, 1))
					assert.GreaterOrEqual(t, sample.Peak, float64(sample.Iterations)/sample.Elapsed.Seconds()*0.999)
				}
			})
		}
	}
}

func TestOnlyPingPongsAreHalved(t *testing.T) {
	for test, legs := range map[Test]float64{SendLat: 2, WriteLat: 2, ReadLat: 1, AtomicLat: 1} {
		for _, via := range []Via{ViaDAT, ViaVerbs} {
			p := brief(test)
			p.Via = via
			client := both(t, p)[ucm.Client]
			assert.Equal(t, p.Iterations, client.Iterations, test)
			assert.InEpsilon(t, float64(client.Elapsed)/1000, client.Times.Mean*legs*float64(client.Iterations), 1e-6, test)
		}
	}
}

// allocationsIn counts the allocations so far that had a function of that name on their stack.
func allocationsIn(function string) (count int64) {
	runtime.GC()
	runtime.GC() // The profile is two collections behind.
	size, _ := runtime.MemProfile(nil, true)
	records := make([]runtime.MemProfileRecord, 2*size+100)
	size, _ = runtime.MemProfile(records, true)
	for _, record := range records[:size] {
		for frames, more := runtime.CallersFrames(record.Stack()), true; more; {
			var frame runtime.Frame
			if frame, more = frames.Next(); strings.HasSuffix(frame.Function, function) {
				count += record.AllocObjects
				break
			}
		}
	}
	return count
}

func TestTimedLoopsAllocateNothing(t *testing.T) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	const loop = "measure.(*path).run"
	before := allocationsIn(loop)
	for _, d := range definitions {
		for _, events := range []bool{false, true} {
			p := brief(d.test)
			if p.Events, p.Bidirectional = events, d.kind == Bandwidth; d.kind != Rate && p.Validate() == nil {
				if events && d.test.Sends() {
					p.Type = verbs.UD
				}
				both(t, p)
				if p.Via = ViaVerbs; d.test == SendBW && !events {
					p.Type, p.Endpoints = verbs.XRC, 2
				}
				both(t, p)
			}
		}
	}
	assert.Equal(t, before, allocationsIn(loop))

	p := brief(SendBW)
	p.Verify = true
	both(t, p)
	assert.Greater(t, allocationsIn(loop), before, "verifying allocates, so the count must see that")
}
