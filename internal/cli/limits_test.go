package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

func TestTheHostsLimitsAreNoVerdictOnTheProvider(t *testing.T) {
	for _, test := range []struct {
		limit, command string
		status         int
		says           string
	}{
		{"--nofile=50", "pair -P soft-scm -U 100", 2, "needs 216 open files, and the limit is 50\n  fix: raise `ulimit"},
		{"--nofile=50:500", "pair -P soft-scm -U 100", 0, "PASSED"},
		{"--nofile=12", "pair", 2, "ulimit -H -n"},
		{"--nofile=40", "check -P soft-scm --run ^connect/storm", 2, "the host ran out of open files"},
		{"--nofile=64", "check -P soft-scm --run ^pz/ -j 32", 0, "running 1 at once, and not 32"},
		{"--nofile=64", "mesh --ranks 513", 2, "the software fabric takes 512 processes, not 513"},
		{"--as=2100000000", "pair", 2, "KiB of address space, and the limit is 2050781"},
		{"--as=2100000000:unlimited", "pair", 0, "PASSED"},
	} {
		arguments := append([]string{test.limit, testenv.Binary(t)}, strings.Fields(test.command)...)
		ran := testenv.Run(t, testenv.Command(t, "prlimit", arguments...))
		assert.Equal(t, test.status, ran.Status, "%s %s", test.limit, ran)
		assert.Contains(t, ran.Stdout+ran.Stderr, test.says, "%s %s", test.limit, test.command)
	}
}
