package diagnose

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/setting"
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
		"DAPL_ACK_RETRY=10":           "DAPL_ACK_RETRY: 10 is outside its range, which is 0 to 7",
		"DAPL_UCM_QP_SIZE=32":         "DAPL_UCM_QP_SIZE: ucm signals one send in 50",
		"DAPL_UCM_CQ_SIZE=9":          "make DAPL_UCM_CQ_SIZE at least 500",
		"DAT_DBG_TYPE=all":            "read it as 0",
		"DAPL_MCM_WR_MAX=1":           "",
		"PATH=/bin":                   "",
	} {
		objections := Settings(setting.Of([]string{variable}), harness.UCM)
		findings := append(objections.Fatal, objections.Minor...)
		if want == "" {
			assert.Empty(t, findings, variable)
		} else if assert.Len(t, findings, 1, variable) {
			assert.ErrorContains(t, findings[0], want)
		}
	}
}

func TestAValuePastItsRangeStopsOnlyWhomItAffects(t *testing.T) {
	for _, v := range setting.Table {
		if !v.Numeric() {
			continue
		}
		for _, past := range []int64{v.Range.Least - 1, v.Range.Most + 1} {
			for _, kind := range []harness.Kind{harness.UCM, harness.SCM, harness.CMA, harness.Unknown} {
				found := Settings(setting.Values{v.Name: fmt.Sprint(past)}, kind)
				require.Len(t, append(found.Fatal, found.Minor...), 1, "%s=%d", v.Name, past)
				if v.Affects(kind) && v.Role != setting.Local && v.Name != setting.MTU {
					assert.ErrorContains(t, found.Err(), v.Name)
				} else {
					assert.NoError(t, found.Err())
				}
			}
		}
	}
}

func TestCompareSettingsGivesBothValues(t *testing.T) {
	findings := CompareSettings(
		setting.Of([]string{"DAPL_IB_SL=0x1", "DAPL_IB_MTU=1024", "DAPL_UCM_RETRY=7", "DAPL_DBG_TYPE=0"}),
		setting.Of([]string{"DAPL_IB_SL=1", "DAPL_UCM_RETRY=many"}))
	require.Len(t, findings, 2)
	assert.ErrorContains(t, findings[0], "DAPL_IB_MTU: it is 1024 here and unset on the peer")
	assert.ErrorContains(t, findings[1], `DAPL_UCM_RETRY: it is 7 here and "many" (read as 0) on the peer`)
}
