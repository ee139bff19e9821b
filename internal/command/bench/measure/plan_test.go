package measure

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/daplharness/dtestx/internal/command/bench/verbs"
	"github.com/daplharness/dtestx/ucm"
)

var roomy = Limits{Message: 1 << 30, RDMA: 1 << 30, MTU: 4096, Depth: 1 << 14, Events: 1 << 22, Endpoints: 1 << 16,
	UD: true, Atomics: true}

func TestAnyValidPlanIsBounded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := DefaultPlan(rapid.SampledFrom([]Test{WriteBW, SendBW, ReadBW}).Draw(t, "test"))
		p.Verify, p.Bidirectional = rapid.Bool().Draw(t, "verify"), rapid.Bool().Draw(t, "both")
		for _, field := range []*int{&p.Sizes[0], &p.Endpoints, &p.TxDepth, &p.RxDepth} {
			*field = rapid.OneOf(rapid.Just(*field), rapid.IntRange(1, 1000), rapid.Int()).Draw(t, "field")
		}
		if p.Validate() != nil {
			return
		}
		if p = p.Settle(roomy); roomy.Check(p, ucm.Server) == nil {
			require.Positive(t, p.Registered(ucm.Server))
			require.LessOrEqual(t, p.Registered(ucm.Server), maxBuffers)
			require.LessOrEqual(t, max(p.TxDepth, p.RxDepth)*p.Endpoints, maxQueued)
		}
	})
}

func TestPlansFromAPeerAreRefused(t *testing.T) {
	for says, spoil := range map[string]func(*Plan){
		"no test":       func(p *Plan) { p.Test = "../x" },
		"ascending":     func(p *Plan) { p.Sizes = []int{1 << 40, 8} },
		"1 to 32":       func(p *Plan) { p.Sizes = nil },
		"size -1":       func(p *Plan) { p.Sizes = []int{-1, 8} },
		"-q 0":          func(p *Plan) { p.Endpoints = 0 },
		"-n -5":         func(p *Plan) { p.Iterations = -5 },
		"-n or -D":      func(p *Plan) { p.Duration = 1 },
		"--count 0":     func(p *Plan) { p.Count = 0 },
		"no UD form":    func(p *Plan) { p.Type = verbs.UD },
		"no transport":  func(p *Plan) { p.Type = "DC" },
		"has no XRC":    func(p *Plan) { p.Type = verbs.XRC },
		"--post_list 0": func(p *Plan) { p.Tuning = Tuning{knobList: 0} },
		"does not know": func(p *Plan) { p.Tuning = Tuning{"x": 1} },
	} {
		p := DefaultPlan(WriteBW)
		spoil(&p)
		assert.ErrorContains(t, p.Validate(), says)
	}
}

func TestDefaultsFitTheLesserDevice(t *testing.T) {
	small := roomy
	small.Depth, small.MTU = 32, 1024
	p := DefaultPlan(SendBW)
	usual := p.Settle(roomy)
	assert.Equal(t, []int{128, 512, 100, 1},
		[]int{usual.TxDepth, usual.RxDepth, usual.ModerationAt(8192), usual.ModerationAt(8193)})

	p.Type, p.ToMTU, p.Sizes = verbs.UD, true, []int{512, 1024, 2048}
	p = p.Settle(roomy.Lesser(small))
	assert.Equal(t, []int{32, 32, 32}, []int{p.TxDepth, p.RxDepth, p.ModerationAt(512)})
	assert.Equal(t, []int{512, 1024}, p.Sizes)
	assert.NoError(t, small.Check(p, ucm.Server))
}
