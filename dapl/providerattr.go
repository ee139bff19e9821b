package dapl

// #include "api.h"
import "C"

// ProviderAttr are the identity and abilities of a provider (DAT_PROVIDER_ATTR).
type ProviderAttr struct {
	Name                         string
	Version                      Version
	DAPLVersion                  Version
	MemoryTypes                  MemoryType
	IOVOwnership                 IOVOwnership
	QoS                          QoS
	CompletionFlags              CompletionFlags
	ThreadSafe                   bool
	MaxPrivateDataSize           int
	Multipath                    bool
	EPCreator                    EPCreator
	PZShareable                  bool
	OptimalBufferAlignment       uint32
	StreamMerging                StreamMerging
	SRQSupported                 bool
	SRQWatermarks                int
	SRQInOtherPZ                 bool
	SRQInfo                      int
	EPRecvInfo                   int
	LMRSyncRequired              bool
	DTOAsyncReturnGuaranteed     bool
	RDMAWriteForRDMAReadRequired bool
	RDMAReadExposesRMRContext    bool
	RMRScope                     RMRScope
	SignalSafe                   bool
	HASupported                  bool
	HALoadBalancing              uint32
	Specific                     NamedAttrs
}

func convertProviderAttr(raw *C.DAT_PROVIDER_ATTR) ProviderAttr {
	return ProviderAttr{
		Name:                         fixedString(&raw.provider_name),
		Version:                      Version{uint32(raw.provider_version_major), uint32(raw.provider_version_minor)},
		DAPLVersion:                  Version{uint32(raw.dapl_version_major), uint32(raw.dapl_version_minor)},
		MemoryTypes:                  MemoryType(raw.lmr_mem_types_supported),
		IOVOwnership:                 IOVOwnership(raw.iov_ownership_on_return),
		QoS:                          QoS(raw.dat_qos_supported),
		CompletionFlags:              CompletionFlags(raw.completion_flags_supported),
		ThreadSafe:                   raw.is_thread_safe != 0,
		MaxPrivateDataSize:           int(raw.max_private_data_size),
		Multipath:                    raw.supports_multipath != 0,
		EPCreator:                    EPCreator(raw.ep_creator),
		PZShareable:                  raw.pz_support == C.DAT_PZ_SHAREABLE,
		OptimalBufferAlignment:       uint32(raw.optimal_buffer_alignment),
		StreamMerging:                convertStreamMerging(raw),
		SRQSupported:                 raw.srq_supported != 0,
		SRQWatermarks:                int(raw.srq_watermarks_supported),
		SRQInOtherPZ:                 raw.srq_ep_pz_difference_supported != 0,
		SRQInfo:                      int(raw.srq_info_supported),
		EPRecvInfo:                   int(raw.ep_recv_info_supported),
		LMRSyncRequired:              raw.lmr_sync_req != 0,
		DTOAsyncReturnGuaranteed:     raw.dto_async_return_guaranteed != 0,
		RDMAWriteForRDMAReadRequired: raw.rdma_write_for_rdma_read_req != 0,
		RDMAReadExposesRMRContext:    raw.rdma_read_lmr_rmr_context_exposure != 0,
		RMRScope:                     RMRScope(raw.rmr_scope_supported),
		SignalSafe:                   raw.is_signal_safe != 0,
		HASupported:                  raw.ha_supported != 0,
		HALoadBalancing:              uint32(raw.ha_loadbalancing),
		Specific:                     copyNamedAttrs(raw.provider_specific_attr, raw.num_provider_specific_attr),
	}
}

// StreamMerging tells which two event streams may feed one dispatcher. Rows and columns are in the
// order software, request, DTO, connection, RMR bind, asynchronous.
type StreamMerging [6][6]bool

func convertStreamMerging(raw *C.DAT_PROVIDER_ATTR) (merging StreamMerging) {
	for i, row := range raw.evd_stream_merging_supported {
		for j, supported := range row {
			merging[i][j] = supported != 0
		}
	}
	return merging
}
