package result

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestConcludeTakesTheWorstFailure(t *testing.T) {
	c := Case{Verdict: Skip, Failures: []Failure{
		{Step: "send", What: "length", Expected: "8", Actual: "4"},
		{Kind: Crash, Step: "free", What: "crash", Actual: "SIGSEGV\n at 0x7f0123456789"},
	}}
	c.Conclude()
	assert.Equal(t, Crash, c.Verdict)
	assert.Equal(t, "free: crash: SIGSEGV at 0x7f0123456789", c.Reason)
	assert.Equal(t, "send: length: 4", c.Failures[0].Signature)
	assert.Equal(t, "free: crash: SIGSEGV at #", c.Failures[1].Signature)
}

func TestWhichVerdictsFailARun(t *testing.T) {
	for verdict, want := range map[Verdict][2]bool{
		Pass: {}, Fixed: {}, Skip: {}, Known: {false, true},
		Fail: {true, true}, Hang: {true, true}, Crash: {true, true}, "": {true, true},
	} {
		tally := Count([]Case{{Verdict: Pass}, {Verdict: verdict}})
		assert.Equal(t, want, [2]bool{tally.Fails(false), tally.Fails(true)}, verdict)
	}
}
