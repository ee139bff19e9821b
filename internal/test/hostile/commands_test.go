//go:build hostile

package hostile

import (
	"fmt"
	"strings"

	"github.com/daplharness/dtestx/harness"
)

// command is a tiny run, with deadlines of about two seconds.
type command struct {
	name, line string
	// endless is added to keep it going until it is ended.
	endless string
	// impatient has the short deadlines.
	impatient string
}

var commands = []command{
	{"pair", "pair", "--cycles 100000", "--timeout 2s"},
	{"check", "check --run ^(dtestx/connected|send/between-processes|pz/query)$", "--repeat 10000",
		"--timeout-scale 0.2"},
	{"bench", "bench send-lat --pair --events -n 20", "--count 1000", "--timeout 2s"},
	{"mesh", "mesh --ranks 3", "--fault drop:req:all --timeout 1h", "--timeout 2s"},
	{"explore", "explore --no-faults --seed 1 --clients 1 --sessions 2 -j 1 --shrink-for 0 --repeat 1",
		"--for 1h", "--timeout-scale 0.2"},
}

var kinds = []harness.Kind{harness.UCM, harness.SCM, harness.CMA}

// forEver returns the arguments of a run that does not end by itself.
func (c command) forEver(kind harness.Kind) []string {
	if c.name == "mesh" {
		kind = harness.UCM // Its requests can be lost.
	}
	return c.on(kind, c.endless)
}

// on returns the arguments for a provider.
func (c command) on(kind harness.Kind, more ...string) []string {
	line := fmt.Sprintf("%s -P soft-%s %s", c.line, kind, strings.Join(more, " "))
	switch {
	case c.name == "explore" && !strings.Contains(line, "--for"):
		line += " --for 1ms"
	case c.name == "mesh" && kind == harness.CMA:
		line += " --rc"
	case c.name == "pair" && kind == harness.SCM:
		line += " -U 8" // It needs more descriptors and ports.
	}
	return strings.Fields(line)
}
