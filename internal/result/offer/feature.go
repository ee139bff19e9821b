package offer

import (
	"maps"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/dapl"
)

// Feature is something that a provider has or lacks, by its name in the DAT headers.
type Feature string

// The features that cases ask for.
const (
	Extensions   Feature = "DAT_EXTENSION_IB"
	Immediate    Feature = dapl.AttrImmedData
	FetchAndAdd  Feature = dapl.AttrFetchAndAdd
	CmpAndSwap   Feature = dapl.AttrCmpAndSwap
	UD           Feature = dapl.AttrUD
	Counters     Feature = dapl.AttrCounters
	DeviceName   Feature = "DAT_IB_DEVICE_NAME"
	PortStatus   Feature = "DAT_IB_PORT_STATUS"
	MemoryLMR    Feature = "DAT_MEM_TYPE_LMR"
	MemoryShared Feature = "DAT_MEM_TYPE_SHARED_VIRTUAL"
	ZeroBased    Feature = "zb_supported"
	IOVConsumer  Feature = "DAT_IOV_CONSUMER"
	Multipath    Feature = "supports_multipath"

	SoftwareWithDTO        Feature = "software+dto"
	SoftwareWithConnection Feature = "software+connection"

	CMFree          Feature = "dat_ib_ud_cm_free"
	AHFree          Feature = "dat_ib_ud_ah_free"
	SRQ             Feature = "dat_srq_create"
	SRQLowWatermark Feature = "dat_srq_set_lw"
	RecvQuery       Feature = "dat_ep_recv_query"
	Watermarks      Feature = "dat_ep_set_watermark"
	Handoff         Feature = "dat_cr_handoff"
	RMR             Feature = "dat_rmr_create"
	SuppliesEP      Feature = "DAT_PSP_PROVIDER_FLAG"
)

// Group is a kind of feature.
type Group int

// The groups.
const (
	Calls Group = iota + 1
	NamedAttributes
	ProviderAttributes
	StreamMerging
)

// Qualities are the qualities of service beyond best effort.
var Qualities = map[dapl.QoS]Feature{
	dapl.QoSHighThroughput: "DAT_QOS_HIGH_THROUGHPUT", dapl.QoSLowLatency: "DAT_QOS_LOW_LATENCY",
	dapl.QoSEconomy: "DAT_QOS_ECONOMY", dapl.QoSPremium: "DAT_QOS_PREMIUM",
}

// need is what a feature needs of the device.
type need struct {
	what string
	met  func(Provider) bool
}

var (
	needsIB      = &need{"InfiniBand transport", func(p Provider) bool { return !p.IWARP() }}
	needsAtomics = &need{"atomic operations", func(p Provider) bool { return p.Device().Atomics && !p.IWARP() }}
	needsLID     = &need{"InfiniBand LID for datagrams", func(p Provider) bool { return !p.Device().Ethernet }}
	needsSRQ     = &need{"shared receive queues", func(p Provider) bool { return p.Device().MaxSRQ > 0 }}
)

type (
	attributes = dapl.Attributes
	feature    struct {
		group Group
		// announced is nil for a call, which must be tried.
		announced func(attributes) bool
		need      *need
	}
)

var features = func() map[Feature]feature {
	all := map[Feature]feature{
		Extensions: {ProviderAttributes, func(a attributes) bool { return a.IA.Extension == dapl.ExtensionIB }, needsIB},
	}
	for name, need := range map[Feature]*need{
		CMFree: needsIB, AHFree: needsIB, SRQ: needsSRQ, SRQLowWatermark: needsSRQ,
		RecvQuery: nil, Watermarks: nil, Handoff: nil, RMR: nil, SuppliesEP: nil,
	} {
		all[name] = feature{Calls, nil, need}
	}
	for name, need := range map[Feature]*need{
		"DAT_EXTENSION_INTERFACE": needsIB, Immediate: needsIB, FetchAndAdd: needsAtomics, CmpAndSwap: needsAtomics,
		UD: needsLID, Counters: nil, "DAT_IB_RDMA_READ": nil,
	} {
		all[name] = feature{NamedAttributes, func(a attributes) bool { return a.Provider.Specific.True(string(name)) }, need}
	}
	for _, name := range []Feature{
		"DAT_IB_PROVIDER_NAME", DeviceName, "DAT_IB_CONNECTIVITY_MODE", "DAT_IB_NODE_GUID", "DAT_IB_GID",
		Feature(MTU), PortStatus, "DAT_IB_PORT_NUMBER",
	} {
		all[name] = feature{group: NamedAttributes, announced: func(a attributes) bool {
			value, _ := a.Provider.Specific.Lookup(string(name))
			return strings.TrimSpace(value) != ""
		}}
	}
	for name, announced := range flags() {
		all[name] = feature{group: ProviderAttributes, announced: announced}
	}
	streams := []Feature{"software", "cr", "dto", "connection", "rmr_bind", "async"}
	for i, first := range streams {
		for j := i; j < len(streams); j++ {
			all[first+"+"+streams[j]] = feature{group: StreamMerging, announced: func(a attributes) bool {
				return a.Provider.StreamMerging[i][j] && a.Provider.StreamMerging[j][i]
			}}
		}
	}
	return all
}()

// flags are the yes-or-no fields of the attributes. One that burdens the consumer is a feature when it is off.
func flags() map[Feature]func(attributes) bool {
	all := map[Feature]func(attributes) bool{
		MemoryLMR:    func(a attributes) bool { return a.Provider.MemoryTypes&dapl.MemoryLMR != 0 },
		MemoryShared: func(a attributes) bool { return a.Provider.MemoryTypes&dapl.MemorySharedVirtual != 0 },
		IOVConsumer:  func(a attributes) bool { return a.Provider.IOVOwnership == dapl.IOVConsumer },
		Multipath:    func(a attributes) bool { return a.Provider.Multipath },
		ZeroBased:    func(a attributes) bool { return a.IA.ZeroBasedSupported },

		"DAT_PZ_SHAREABLE":                    func(a attributes) bool { return a.Provider.PZShareable },
		"is_thread_safe":                      func(a attributes) bool { return a.Provider.ThreadSafe },
		"is_signal_safe":                      func(a attributes) bool { return a.Provider.SignalSafe },
		"ha_supported":                        func(a attributes) bool { return a.Provider.HASupported },
		"srq_supported":                       func(a attributes) bool { return a.Provider.SRQSupported },
		"dto_async_return_guaranteed":         func(a attributes) bool { return a.Provider.DTOAsyncReturnGuaranteed },
		"no_lmr_sync_req":                     func(a attributes) bool { return !a.Provider.LMRSyncRequired },
		"no_rdma_write_for_rdma_read_req":     func(a attributes) bool { return !a.Provider.RDMAWriteForRDMAReadRequired },
		"max_rdma_read_per_ep_in_guaranteed":  func(a attributes) bool { return a.IA.RDMAReadPerEPInGuaranteed },
		"max_rdma_read_per_ep_out_guaranteed": func(a attributes) bool { return a.IA.RDMAReadPerEPOutGuaranteed },
	}
	for quality, name := range Qualities {
		all[name] = func(a attributes) bool { return a.Provider.QoS&quality != 0 }
	}
	return all
}

// Features lists the features of the groups, or all if none is named, in order of name.
func Features(groups ...Group) []Feature {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(features)), func(f Feature) bool {
		return len(groups) > 0 && !slices.Contains(groups, features[f].group)
	})
}
