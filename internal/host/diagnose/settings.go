package diagnose

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const scmNetdev = "DAPL_SCM_NETDEV"

// sharedSettings are the numeric variables on which two sides should agree.
var sharedSettings = strings.Fields(`DAPL_IB_MTU DAPL_IB_PKEY DAPL_IB_SL DAPL_GLOBAL_ROUTING DAPL_HOP_LIMIT DAPL_TCLASS
	DAPL_ACK_TIMER DAPL_ACK_RETRY DAPL_RNR_TIMER DAPL_RNR_RETRY DAPL_MAX_INLINE DAPL_WR_MAX
	DAPL_UCM_RETRY DAPL_UCM_REP_TIME DAPL_UCM_RTU_TIME DAPL_UCM_DREQ_RETRY DAPL_UCM_DREP_TIME DAPL_UCM_WAIT_TIME
	DAPL_UCM_TIMER DAPL_UCM_QP_SIZE DAPL_UCM_CQ_SIZE DAPL_UCM_TX_BURST DAPL_UCM_ENTRY_BITS DAPL_UCM_ARRAY_BITS
	DAPL_NETWORK_NODES DAPL_NETWORK_PPN DAPL_NETWORK_PROCESS_NUM DAPL_NETWORK_TRESHOLD
	DAPL_CM_ARP_TIMEOUT_MS DAPL_CM_ARP_RETRY_COUNT DAPL_CM_ROUTE_TIMEOUT_MS DAPL_CM_ROUTE_RETRY_COUNT DAPL_CM_TOS
	DAPL_MAX_CM_RESPONSE_TIME DAPL_MAX_CM_RETRIES`)

// localSettings are the numeric variables that concern only the side that has them.
var localSettings = []string{"DAPL_DBG_TYPE", "DAPL_DBG_DEST", "DAPL_DBG_LEVEL", "DAPL_DBG_SYS_MEM"}

var (
	numericSettings = slices.Concat(sharedSettings, localSettings)
	knownSettings   = slices.Concat(numericSettings, []string{scmNetdev, "DAPL_LOOPBACK"})
	mtus            = []int64{256, 512, 1024, 2048, 4096}
)

// SettingsOf picks the DAPL_* variables from an environment. Of two with one name, the last wins.
func SettingsOf(environ []string) map[string]string {
	settings := map[string]string{}
	for _, variable := range environ {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "DAPL_") {
			settings[name] = value
		}
	}
	return settings
}

// Settings finds the DAPL_* variables that the providers would misread or ignore in silence.
func Settings(settings map[string]string) []*Finding {
	var findings []*Finding
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if finding := setting(name, settings[name]); finding != nil {
			finding.Where = name
			findings = append(findings, finding)
		}
	}
	return findings
}

func setting(name, value string) *Finding {
	if !slices.Contains(knownSettings, name) {
		if near := nearest(name, knownSettings); near != "" && !strings.HasPrefix(name, "DAPL_MCM_") {
			return &Finding{Cause: "the stock providers read no such variable", Fix: fmt.Sprintf("did you mean %s?", near)}
		}
		return nil // Another provider may know it.
	}
	number, digits := strtol(value), strings.TrimSpace(value)
	switch {
	case !slices.Contains(numericSettings, name):
		return nil
	case digits == "", leadingNumber.FindString(digits) != digits,
		number != int64(int32(number)) && number != int64(uint32(number)):
		return &Finding{
			Cause: fmt.Sprintf("%.60q is not a 32-bit number, and the providers read it as %d", value, int32(number)),
			Fix:   "unset it, or write a plain number with no unit (0x starts a hexadecimal one, 0 an octal one)",
		}
	case name == "DAPL_IB_MTU" && !slices.Contains(mtus, number):
		return &Finding{Cause: fmt.Sprintf("%d is no InfiniBand MTU, and the providers use the port's own", number),
			Fix: "use 256, 512, 1024, 2048 or 4096"}
	}
	return nil
}

// CompareSettings finds the variables on which two sides should agree, and do not.
func CompareSettings(here, peer map[string]string) []*Finding {
	var findings []*Finding
	for _, name := range sharedSettings {
		if ours, theirs := shown(here, name), shown(peer, name); ours != theirs {
			findings = append(findings, &Finding{
				Where: name,
				Cause: fmt.Sprintf("it is %s here and %s on the peer", ours, theirs),
				Fix:   "give both sides the same value",
			})
		}
	}
	return findings
}

func shown(settings map[string]string, name string) string {
	value, set := settings[name]
	if !set {
		return "unset"
	}
	if value != "" && leadingNumber.FindString(value) == value {
		return strconv.FormatInt(strtol(value), 10)
	}
	return fmt.Sprintf("%.60q (read as %d)", value, int32(strtol(value)))
}

var leadingNumber = regexp.MustCompile(`^[-+]?(0[xX][0-9a-fA-F]+|0[0-7]*|[1-9][0-9]*)`)

// strtol is the C function with base 0, by which the providers read numbers.
func strtol(text string) int64 {
	number, _ := strconv.ParseInt(leadingNumber.FindString(strings.TrimSpace(text)), 0, 64)
	return number
}
