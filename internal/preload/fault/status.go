package fault

import (
	"cmp"
	"maps"
	"slices"
)

// Status names a completion status: the verbs name in lower case, without IBV_WC_ and _ERR.
type Status string

// DefaultStatus is the status of an error completion that names none.
const DefaultStatus Status = "general"

// statusCodes holds the values of enum ibv_wc_status that a send can end with.
var statusCodes = map[Status]int{
	"loc_len":       1,
	"loc_qp_op":     2,
	"loc_prot":      4,
	"wr_flush":      5,
	"bad_resp":      7,
	"loc_access":    8,
	"rem_abort":     16,
	"rem_inv_req":   9,
	"rem_access":    10,
	"rem_op":        11,
	"retry_exc":     12,
	"rnr_retry_exc": 13,
	"fatal":         19,
	"resp_timeout":  20,
	"general":       21,
}

// Statuses lists the known names.
func Statuses() []Status { return slices.Sorted(maps.Keys(statusCodes)) }

// Code returns the status as an enum ibv_wc_status, or 0 for an unknown name.
func (s Status) Code() int { return statusCodes[cmp.Or(s, DefaultStatus)] }
