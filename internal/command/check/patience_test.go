package check

import (
	"testing"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/setting"
	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/preload/softib"
)

func TestResendsLaterOnlyWhereNothingIsLostOrTuned(t *testing.T) {
	soft := harness.Provider{Kind: harness.UCM, Software: true}
	check := func(name, want string, declared map[string]string, provider harness.Provider, c Conditions) {
		t.Helper()
		if got := settingsOf(declared, provider, c)[resendSetting]; got != want {
			t.Errorf("%s: %s is %q, not %q", name, resendSetting, got, want)
		}
	}
	check("plain", patientResend, map[string]string{"DAPL_DBG_TYPE": "3"}, soft, Conditions{})
	check("the case's own", "5", map[string]string{resendSetting: "5"}, soft, Conditions{})
	check("tuned otherwise", "", map[string]string{"DAPL_UCM_RETRY": "2"}, soft, Conditions{})
	check("hardware", "", nil, harness.Provider{Kind: harness.UCM}, Conditions{})
	check("a wire fault", "", nil, soft, Conditions{Fabric: softib.Options{Faults: make([]fault.Wire, 1)}})
	check("a call fault", "", nil, soft, Conditions{CallFaults: make([]fault.Call, 1)})
	t.Setenv(resendSetting, "100")
	check("the caller's", "", nil, soft, Conditions{})
	check("the caller's, overridden", patientResend, nil, soft, Conditions{keep: setting.KeepHarmless})
	t.Setenv(resendSetting, "8000")
	check("the caller's, which is later still", "", nil, soft, Conditions{keep: setting.KeepHarmless})
}
