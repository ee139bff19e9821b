package pair

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// planter builds the library that plants the bug named by $PLANTED_BUG.
func planter(t *testing.T) string {
	return testenv.CC(t, "testdata/planted.c", "-shared", "-fPIC", "-ldl")
}

func TestPlantedBugsFailThePair(t *testing.T) {
	t.Parallel()
	preload := "LD_PRELOAD=" + planter(t)
	tests := map[string]func(*testing.T){}
	for _, c := range []struct{ bug, flags, says string }{
		{"top-bit", "", "compare and swap: this side's word after the peer's operation is"},
		{"narrow-add", "", "fetch and add: this side's word after the peer's operation is"},
		{"narrow-immediate", "", "the immediate data is 0x[0-9a-f]{4}, expected"},
		{"last-byte", "-b 100001", "the payload is corrupt: byte 100000 of 100001"},
		{"last-byte", "-u", "is corrupt: byte 199 of 200"},
		{"failing-ah-free", "-u", "dat_ib_ud_ah_free: DAT_INTERNAL_ERROR"},
		{"idle-cm-free", "-u -P soft-scm", "ledger: .*destroyed twice"},
		{"crash", "", "write with immediate data: crash: .*SIGABRT"},
		{"hang", "--timeout=2s", "write with immediate data: hang\\na call into the provider has not returned"},
	} {
		tests[c.bug+" "+c.flags] = func(t *testing.T) {
			run := stage{t, []string{preload, "PLANTED_BUG=" + c.bug}}.start(append([]string{"pair", patient},
				strings.Fields(c.flags)...)...)
			run.ends(exit.Failed, "test FAILED")
			assert.Regexp(t, c.says, run.text())
		}
	}
	atOnce(t, tests)
}
