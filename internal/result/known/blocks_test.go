package known

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result"
)

const sizedFindings = `version = 2
[[finding]]
id = "listed"
title = "t"
reason = "r"
providers = "ucm"
case = "ud/free"
match = [
  { signature = "heap blocks of 448 bytes made in a thread outlive the adapter", ceiling = 896 },
  { signature = "free: heap_bytes left", ceiling = 896 },
]

[[finding]]
id = "passing"
title = "t"
reason = "r"
providers = "ucm"
everywhere = true
signature = "heap blocks of 32 bytes made in dat_ep_create outlive the adapter"
ceiling = 32

[[finding]]
id = "counted"
title = "t"
reason = "r"
providers = "ucm"
build = "counters"
case = "ia/open"
signature = "heap blocks made in dat_ia_open outlive the adapter"
ceiling = 680
`

// blocks is the leak of count blocks by a provider that has made those sizes too.
func blocks(count, size int64, during string, made ...int64) result.Failure {
	what := fmt.Sprintf("heap blocks of %d bytes made in %s outlive the adapter", size, during)
	return result.Failure{What: what, Amount: float64(count * size), Blocks: append(made, size)}
}

func TestASizeTellsLeaksApartButMayChangeWithTheBuild(t *testing.T) {
	set := loaded(t, Off, saved(t, sizedFindings))
	set.off = nil
	weighed := result.Failure{Signature: "free: heap_bytes left", Amount: 928}
	type failures = []result.Failure
	for _, test := range []struct {
		why, name string
		failures  failures
		verdict   result.Verdict
	}{
		{"as listed", "ud/free", failures{blocks(2, 448, "a thread")}, result.Known},
		{"the structure grew", "ud/free", failures{blocks(2, 464, "a thread", 448), weighed}, result.Known},
		{"it shrank", "ud/free", failures{blocks(2, 400, "a thread")}, result.Known},
		{"more is lost", "ud/free", failures{blocks(2, 448, "a thread"), weighed}, result.Fail},
		{"it grew, and more leak", "ud/free", failures{blocks(3, 464, "a thread")}, result.Fail},
		{"a second leak", "ud/free", failures{blocks(1, 448, "a thread"), blocks(1, 464, "a thread", 448)}, result.Fail},
		{"two in its place", "ud/free", failures{blocks(1, 456, "a thread"), blocks(1, 464, "a thread")}, result.Fail},
		{"a size far off", "ud/free", failures{blocks(1, 24, "a thread")}, result.Fail},
		{"another call", "ud/free", failures{blocks(1, 448, "dat_pz_create")}, result.Fail},
		{"in passing, grown", "ep/any", failures{blocks(1, 40, "dat_ep_create")}, result.Pass},
		{"in passing, and still made at its old size", "ep/any", failures{blocks(1, 40, "dat_ep_create", 32)}, result.Fail},
	} {
		c := judged(set, ucm, test.name, test.failures...)
		assert.Equal(t, test.verdict, c.Verdict, test.why)
		for _, failure := range append(c.Failures, c.Excused...) {
			assert.NotContains(t, failure.Signature, "blocks of", test.why)
		}
	}
	borrowed := result.Case{Case: "ud/free", Borrowed: true, Failures: failures{blocks(1, 464, "a thread", 448)}}
	borrowed.Conclude()
	set.Judge(ucm, &borrowed)
	assert.Equal(t, result.Fail, borrowed.Verdict, "in a random scenario the known leak was not due")
}

func TestAMatchMayNeedABuild(t *testing.T) {
	set, counting := loaded(t, Off, saved(t, sizedFindings)), ucm
	counting.Traits = harness.Counters | harness.ASan
	assert.Equal(t, result.Known, judged(set, counting, "ia/open", blocks(1, 600, "dat_ia_open")).Verdict)
	assert.Equal(t, result.Fail, judged(set, ucm, "ia/open", blocks(1, 600, "dat_ia_open")).Verdict)
	assert.Equal(t, result.Pass, judged(set, ucm, "ia/open").Verdict)
	_, err := Load(saved(t, "version = 2\n[[finding]]\nid = 'a'\nbuild = 'counter'"))
	assert.ErrorContains(t, err, `"counter" is no trait of a build`)
}

func TestAMatchOfAnySizeLeavesAKnownBlockToItsOwnFinding(t *testing.T) {
	set := loaded(t, Off, saved(t, sizedFindings+`
[[finding]]
id = "counted"
case = "ep/loose"
signature = "heap blocks made in dat_ep_create outlive the adapter"
ceiling = 8`))
	c := judged(set, ucm, "ep/loose", blocks(1, 8, "dat_ep_create"), blocks(1, 32, "dat_ep_create"))
	assert.Equal(t, result.Known, c.Verdict)
	assert.Len(t, c.Excused, 1)
}

func TestBuiltInLeaksNameTheirSize(t *testing.T) {
	for _, finding := range loaded(t).Findings() {
		for _, match := range finding.Matches {
			assert.NotContains(t, match.Signature, "heap blocks made in",
				`%s: write "heap blocks of N bytes made in", as the failure's first line has it`, finding.ID)
		}
	}
}
