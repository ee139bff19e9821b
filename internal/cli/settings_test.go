package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

func TestTheSitesSettingsAreNoVerdictOnTheProvider(t *testing.T) {
	const (
		inline = "DAPL_MAX_INLINE: it is 1024, and soft0 takes at most 512 bytes of inline data"
		retry  = "DAPL_ACK_RETRY: 10 is outside its range, which is 0 to 7"
		key    = "DAPL_IB_PKEY: the port of soft0 has no key 0x8001, so the provider uses the default partition"
	)
	for _, test := range []struct {
		setting, command string
		status           int
		says             string
	}{
		{"DAPL_ACK_RETRY=10", "pair", 2, retry},
		{"DAPL_ACK_RETRY=10", "check", 2, retry},
		{"DAPL_ACK_RETRY=10", "doctor", 1, retry},
		{"DAPL_ACK_RETRY=10", "pair -P soft-cma", 0, retry},
		{"DAPL_MAX_INLINE=1024", "pair -P soft-scm", 2, inline},
		{"DAPL_MAX_INLINE=1024", "pair -P soft-cma", 2, inline},
		{"DAPL_MAX_INLINE=1024", "doctor", 1, inline},
		{"DAPL_MAX_INLINE=512", "pair -P soft-scm", 0, "PASSED"},
		{"DAPL_UCM_CQ_SIZE=8192", "pair --profile small", 2, "DAPL_UCM_CQ_SIZE: it is 8192, and soft0 takes at most 4095"},
		{"DAPL_NETWORK_NODES=500", "pair --profile small", 2, "as large as DAPL_NETWORK_* say, it is 5000"},
		{"DAPL_WR_MAX=4", "pair", 2, "DAPL_WR_MAX: it keeps every queue to a depth of 4"},
		{"DAPL_UCM_ARRAY_BITS=4 DAPL_UCM_ENTRY_BITS=2", "pair -U 40", 2, "DAPL_UCM_ARRAY_BITS: it is 4, and 18 by default"},
		{"DAPL_IB_PKEY=0x8001", "pair", 0, key},
		{"DAPL_IB_PKEY=0x8001", "check -P soft-scm --run ^pz/query$", 0, key},
		{"DAPL_UCM_CQ_SIZE=8192", "check -P soft-ucm --run ^limits/", 0, "overridden: DAPL_UCM_CQ_SIZE=8192 in "},
		{"DAPL_WR_MAX=4", "check -P soft-scm --run ^dtestx/connected$", 0, "overridden: DAPL_WR_MAX=4 in 1 result"},
		{"DAPL_WR_MAX=64", "check -P soft-scm --run ^pz/query$ --keep-tuning", 0, "one build\nPASSED"},
	} {
		cmd := testenv.Command(t, testenv.Binary(t), strings.Fields(test.command)...)
		cmd.Env = append(append(os.Environ(), "DAT_OVERRIDE="+os.DevNull), strings.Fields(test.setting)...)
		ran := testenv.Run(t, cmd)
		assert.Equal(t, test.status, ran.Status, "%s %s", test.setting, ran)
		assert.Contains(t, ran.Stdout+ran.Stderr, test.says, "%s %s", test.setting, test.command)
	}
}
