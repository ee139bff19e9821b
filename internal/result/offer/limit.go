package offer

import (
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
)

// Limit is a number in a provider's attributes, of which more is better, by its name in the DAT headers.
type Limit string

// The limits that cases ask for.
const (
	Segments         Limit = "max_iov_segments_per_dto"
	ReadSegments     Limit = "max_iov_segments_per_rdma_read"
	ReadsIn          Limit = "max_rdma_read_per_ep_in"
	ReadsOut         Limit = "max_rdma_read_per_ep_out"
	Zones            Limit = "max_pzs"
	ExtensionVersion Limit = "extension_version"
	MTU              Limit = "DAT_IB_TRANSPORT_MTU"
)

// AsTheDevice is the value in Terms.AtLeast that asks for all that the device has.
const AsTheDevice = math.MaxInt

type limit struct {
	announced func(attributes) int
	// device is nil if the device has no say.
	device func(Provider) int
	// setting is a variable with which the user may lower the limit.
	setting string
}

func bounded(announced func(attributes) int, device func(Provider) int) limit {
	return limit{announced: announced, device: device}
}

func segments(p Provider) int   { return p.Device().MaxSGE }
func readsIn(p Provider) int    { return p.Device().MaxReadsIn }
func readsOut(p Provider) int   { return p.Device().MaxReadsOut }
func message(p Provider) int    { return p.Device().MaxMessage }
func regionSize(p Provider) int { return int(min(p.Device().MaxMRSize, math.MaxUint32)) }

// readSegments is one on iWARP, whose reads have a single buffer.
func readSegments(p Provider) int {
	if p.IWARP() {
		return 1
	}
	return p.Device().MaxSGE
}

func announcedMTU(a attributes) int {
	value, _ := a.Provider.Specific.Lookup(string(MTU))
	mtu, _ := strconv.Atoi(value) // What is no number offers nothing.
	return mtu
}

var limits = map[Limit]limit{
	"max_private_data_size": {announced: func(a attributes) int { return a.Provider.MaxPrivateDataSize }},
	ExtensionVersion:        {announced: func(a attributes) int { return a.IA.ExtensionVersion }},

	MTU: {announcedMTU, func(p Provider) int { return p.Device().MTU }, "DAPL_IB_MTU"},
	"max_dto_per_ep": {
		func(a attributes) int { return a.IA.MaxDTOsPerEP },
		func(p Provider) int { return p.Device().MaxQPWR }, "DAPL_WR_MAX",
	},

	"max_eps":  bounded(func(a attributes) int { return a.IA.MaxEPs }, func(p Provider) int { return p.Device().MaxQP }),
	"max_evds": bounded(func(a attributes) int { return a.IA.MaxEVDs }, func(p Provider) int { return p.Device().MaxCQ }),
	"max_lmrs": bounded(func(a attributes) int { return a.IA.MaxLMRs }, func(p Provider) int { return p.Device().MaxMR }),
	Zones:      bounded(func(a attributes) int { return a.IA.MaxPZs }, func(p Provider) int { return p.Device().MaxPD }),
	"max_evd_qlen": bounded(func(a attributes) int { return a.IA.MaxEVDQueueLength },
		func(p Provider) int { return p.Device().MaxCQE }),

	ReadsIn:              bounded(func(a attributes) int { return a.IA.MaxRDMAReadPerEPIn }, readsIn),
	ReadsOut:             bounded(func(a attributes) int { return a.IA.MaxRDMAReadPerEPOut }, readsOut),
	"max_message_size":   bounded(func(a attributes) int { return int(a.IA.MaxMessageSize) }, message),
	"max_rdma_size":      bounded(func(a attributes) int { return int(a.IA.MaxRDMASize) }, message),
	"max_lmr_block_size": bounded(func(a attributes) int { return int(a.IA.MaxLMRBlockSize) }, regionSize),

	Segments:                          bounded(func(a attributes) int { return a.IA.MaxIOVPerDTO }, segments),
	ReadSegments:                      bounded(func(a attributes) int { return a.IA.MaxIOVPerRDMARead }, readSegments),
	"max_iov_segments_per_rdma_write": bounded(func(a attributes) int { return a.IA.MaxIOVPerRDMAWrite }, segments),
}

// Limits lists every limit, in order of name.
func Limits() []Limit { return slices.Sorted(maps.Keys(limits)) }

// OfTheDevice reports whether the device has a limit of its own that bounds this one.
func (l Limit) OfTheDevice() bool { return limits[l].device != nil }

// Announced is the value of a limit in the provider's attributes.
func (p Provider) Announced(l Limit) int { return limits[l].announced(p.Attributes) }

// Range is what the provider may announce for a limit: from what it owes to what the device has.
func (p Provider) Range(l Limit) (least, most int) {
	most = math.MaxInt
	if l.OfTheDevice() {
		most = limits[l].device(p)
	}
	least = min(p.AtLeast[l], most)
	if text, set := os.LookupEnv(limits[l].setting); set {
		wish, _ := strconv.ParseInt(text, 0, 0) // The providers too read junk as 0.
		least = min(least, int(wish))
	}
	return least, most
}
