//go:build mutants

package sourcemutants

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// withPeer checks the installed ucm against a build of it with those edits, on either side.
func withPeer(t *testing.T, specs []string, run string, verify func(side string, ran testenv.Ran, all []result.Case)) {
	l := openLane(t)
	path, err := l.build(t, "ucm").library.Build(t.Context(), scratch(t), l.parse(t, t.Name(), specs))
	require.NoError(t, err)
	for side, libraries := range map[string][2]string{"first side": {path, "installed"}, "second side": {"", path}} {
		args := []string{"check", "-P", "soft-ucm", "--run", run, "--json", "-", "--peer-provider-lib", libraries[1]}
		if libraries[0] != "" {
			args = append(args, "--provider-lib", libraries[0])
		}
		ran := testenv.Dtestx(t, args...)
		require.Equal(t, 1, ran.Status, "%s", ran.Stderr)
		var report result.Run[result.Case]
		require.NoError(t, json.Unmarshal([]byte(ran.Stdout), &report))
		verify(side, ran, report.Results)
	}
}

func TestPeerOfAnotherWireVersion(t *testing.T) {
	const header = "dapl/openib_common/dapl_ib_common.h"
	edits := []string{header + ":111 #define DCM_VER 10", header + ":115 #define DCM_VER_MIN DCM_VER"}
	withPeer(t, edits, ".", func(side string, ran testenv.Ran, all []result.Case) {
		failed := 0
		for _, c := range all {
			if c.TwoEnds && c.Verdict != result.Skip {
				failed++
				assert.Equal(t, result.Fail, c.Verdict, c.Case)
			} else {
				assert.False(t, c.Verdict.Fails(false), "%s: %s", c.Case, c.Reason)
			}
		}
		fmt.Printf("on the %s: %d of %d cases need a connection, and fail\n", side, failed, len(all))
		assert.Equal(t, 1, strings.Count(ran.Stderr, "cases fail alike"), "%s", ran.Stderr)
	})
}

func TestPeerWithABugInItsDataPath(t *testing.T) {
	const (
		header   = "dapl/openib_common/dapl_ib_dto.h"
		sending  = header + ":385< immed_data = __builtin_bswap32(immed_data);"
		arriving = header + ":557 #define DAPL_GET_CQE_IMMED_DATA(c) __builtin_bswap32(((struct ibv_wc *)(c))->imm_data)"
	)
	// With both edits the build agrees with itself, so that only a run between the two can tell.
	for _, edits := range [][]string{{sending}, {arriving}, {sending, arriving}} {
		withPeer(t, edits, "^immed/completion$", func(side string, _ testenv.Ran, all []result.Case) {
			if len(edits) > 1 {
				side = "only together"
			}
			assert.Equal(t, side, all[0].AtFault, edits)
		})
	}
}
