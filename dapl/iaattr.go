package dapl

// #include "api.h"
import "C"

// IAAttr are the identity and limits of an adapter (DAT_IA_ATTR).
type IAAttr struct {
	AdapterName                string
	VendorName                 string
	HardwareVersion            Version
	FirmwareVersion            Version
	Address                    Address
	MaxEPs                     int
	MaxDTOsPerEP               int
	MaxRDMAReadPerEPIn         int
	MaxRDMAReadPerEPOut        int
	MaxEVDs                    int
	MaxEVDQueueLength          int
	MaxIOVPerDTO               int
	MaxLMRs                    int
	MaxLMRBlockSize            uint32
	MaxLMRVirtualAddress       uint64
	MaxPZs                     int
	MaxMessageSize             uint32
	MaxRDMASize                uint32
	MaxRMRs                    int
	MaxRMRTargetAddress        uint64
	MaxSRQs                    int
	MaxEPsPerSRQ               int
	MaxRecvPerSRQ              int
	MaxIOVPerRDMARead          int
	MaxIOVPerRDMAWrite         int
	MaxRDMAReadIn              int
	MaxRDMAReadOut             int
	RDMAReadPerEPInGuaranteed  bool
	RDMAReadPerEPOutGuaranteed bool
	ZeroBasedSupported         bool
	Extension                  ExtensionKind
	ExtensionVersion           int
	Transport                  NamedAttrs
	Vendor                     NamedAttrs
}

func convertIAAttr(raw *C.DAT_IA_ATTR) IAAttr {
	return IAAttr{
		AdapterName:                fixedString(&raw.adapter_name),
		VendorName:                 fixedString(&raw.vendor_name),
		HardwareVersion:            Version{uint32(raw.hardware_version_major), uint32(raw.hardware_version_minor)},
		FirmwareVersion:            Version{uint32(raw.firmware_version_major), uint32(raw.firmware_version_minor)},
		Address:                    copyAddress(pointerAt(&raw.ia_address_ptr)),
		MaxEPs:                     int(raw.max_eps),
		MaxDTOsPerEP:               int(raw.max_dto_per_ep),
		MaxRDMAReadPerEPIn:         int(raw.max_rdma_read_per_ep_in),
		MaxRDMAReadPerEPOut:        int(raw.max_rdma_read_per_ep_out),
		MaxEVDs:                    int(raw.max_evds),
		MaxEVDQueueLength:          int(raw.max_evd_qlen),
		MaxIOVPerDTO:               int(raw.max_iov_segments_per_dto),
		MaxLMRs:                    int(raw.max_lmrs),
		MaxLMRBlockSize:            uint32(raw.max_lmr_block_size),
		MaxLMRVirtualAddress:       uint64(raw.max_lmr_virtual_address),
		MaxPZs:                     int(raw.max_pzs),
		MaxMessageSize:             uint32(raw.max_message_size),
		MaxRDMASize:                uint32(raw.max_rdma_size),
		MaxRMRs:                    int(raw.max_rmrs),
		MaxRMRTargetAddress:        uint64(raw.max_rmr_target_address),
		MaxSRQs:                    int(raw.max_srqs),
		MaxEPsPerSRQ:               int(raw.max_ep_per_srq),
		MaxRecvPerSRQ:              int(raw.max_recv_per_srq),
		MaxIOVPerRDMARead:          int(raw.max_iov_segments_per_rdma_read),
		MaxIOVPerRDMAWrite:         int(raw.max_iov_segments_per_rdma_write),
		MaxRDMAReadIn:              int(raw.max_rdma_read_in),
		MaxRDMAReadOut:             int(raw.max_rdma_read_out),
		RDMAReadPerEPInGuaranteed:  raw.max_rdma_read_per_ep_in_guaranteed != 0,
		RDMAReadPerEPOutGuaranteed: raw.max_rdma_read_per_ep_out_guaranteed != 0,
		ZeroBasedSupported:         raw.zb_supported != 0,
		Extension:                  ExtensionKind(raw.extension_supported),
		ExtensionVersion:           int(raw.extension_version),
		Transport:                  copyNamedAttrs(raw.transport_attr, raw.num_transport_attr),
		Vendor:                     copyNamedAttrs(raw.vendor_attr, raw.num_vendor_attr),
	}
}
