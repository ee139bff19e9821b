package diagnose

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSettings(t *testing.T) {
	for variable, want := range map[string]string{
		"DAPL_UCM_RETRY=ten":          "read it as 0",
		"DAPL_UCM_RETRY=":             "read it as 0",
		"DAPL_UCM_REP_TIME=2s":        "read it as 2",
		"DAPL_IB_PKEY=8a01":           "read it as 8",
		"DAPL_ACK_TIMER=09":           "read it as 0",
		"DAPL_WR_MAX=4294967297":      "read it as 1",
		"DAPL_IB_MTU=1500":            "no InfiniBand MTU",
		"DAPL_NETWORK_THRESHOLD=1":    "did you mean DAPL_NETWORK_TRESHOLD?",
		"DAPL_IB_PKEY=0x8001":         "",
		"DAPL_DBG_TYPE=0xffffffff":    "",
		"DAPL_SCM_NETDEV=lo":          "",
		"DAPL_ANOTHER_VENDORS_KNOB=x": "",
		"PATH=/bin":                   "",
	} {
		findings := Settings(SettingsOf([]string{variable}))
		if want == "" {
			assert.Empty(t, findings, variable)
		} else if assert.Len(t, findings, 1, variable) {
			assert.ErrorContains(t, findings[0], want)
		}
	}
}

func TestCompareSettingsGivesBothValues(t *testing.T) {
	findings := CompareSettings(
		SettingsOf([]string{"DAPL_IB_SL=0x1", "DAPL_IB_MTU=1024", "DAPL_UCM_RETRY=7", "DAPL_DBG_TYPE=0"}),
		SettingsOf([]string{"DAPL_IB_SL=1", "DAPL_UCM_RETRY=many"}))
	require.Len(t, findings, 2)
	assert.ErrorContains(t, findings[0], "DAPL_IB_MTU: it is 1024 here and unset on the peer")
	assert.ErrorContains(t, findings[1], `DAPL_UCM_RETRY: it is 7 here and "many" (read as 0) on the peer`)
}
