package check

import (
	"maps"
	"os"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/setting"
)

// ucm sends a request again after 800 ms, which a busy machine can exceed. The copy may then cross a
// reject, and arrive as a new request.
const (
	resendSetting = setting.Resend
	patientResend = "4000"
)

// settingsOf returns the DAPL_* settings of a case. Where no message should be lost, and neither the
// case nor the caller has tuned ucm, it resends later.
func settingsOf(declared map[string]string, provider harness.Provider, c Conditions) map[string]string {
	later := c.keep == setting.KeepHarmless && setting.Strtol(os.Getenv(resendSetting)) > setting.Strtol(patientResend)
	if later || disturbed(declared, c) || provider.Kind != harness.UCM || !provider.Software {
		return declared
	}
	settings := map[string]string{resendSetting: patientResend}
	maps.Copy(settings, declared)
	return settings
}

// disturbed reports whether a case runs with faults, or with timers that may have ucm repeat a message.
func disturbed(declared map[string]string, c Conditions) bool {
	_, tuned := os.LookupEnv(resendSetting)
	tuned = tuned && c.keep == setting.KeepAll
	for name := range declared {
		tuned = tuned || strings.HasPrefix(name, "DAPL_UCM_")
	}
	return tuned || len(c.Fabric.Faults)+len(c.CallFaults) > 0
}
