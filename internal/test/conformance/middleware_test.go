package conformance

import (
	"fmt"
	"os"
	"testing"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

// libfabricTools check their data, at each size up to the one in the pattern.
func libfabricTools() []tool {
	const largest = `(?m)^%s +3 +=3 `
	pingpong := func(flags, size string) tool {
		return byAddress("fi_pingpong -c -I 3 "+flags, fmt.Sprintf(largest, size))
	}
	return []tool{
		pingpong("-p verbs -e msg", "1m"),
		pingpong("-p verbs -e dgram", "4k"),
		partingTogether(pingpong("-p verbs;ofi_rxm -e rdm", "1m")),
		partingTogether(pingpong("-p verbs;ofi_rxm -e rdm -m tagged", "1m")),
	}
}

// partingTogether avoids a race in ofi_rxm. Told of a disconnect, it destroys the QP without polling once more,
// and reports a send as flushed whose completion was waiting.
func partingTogether(once tool) tool {
	return tool{once.name, func(t *testing.T) {
		together := testenv.CC(t, "testdata/close_together.c", "-shared", "-fPIC", "-ldl")
		t.Setenv("LD_PRELOAD", together+":"+os.Getenv("LD_PRELOAD"))
		once.run(t)
	}}
}

// ucxTools may use only the transports named. RC meets its peer over UD. UCX passes over a device with no node.
func ucxTools() (tools []tool) {
	for _, each := range []struct{ transports, flags string }{
		{"rc_verbs,ud_verbs", "-t tag_bw -s 300000"},
		{"rc_verbs,ud_verbs", "-t ucp_put_bw -s 4096"},
		{"rc_verbs,ud_verbs", "-t ucp_fadd -s 8"},
		{"ud_verbs", "-t tag_bw -s 30000"},
	} {
		line := fmt.Sprintf("env UCX_TLS=%s ucx_perftest -f -w 2 -n 20 %s", each.transports, each.flags)
		once := byAddress("testdata/device-node.sh "+line, `(?m)^ +20 +\d+\.\d+`)
		tools = append(tools, tool{line, once.run})
	}
	return tools
}
