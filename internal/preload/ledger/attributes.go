package ledger

// #include "c/record.h"
import "C"

import "github.com/daplharness/dtestx/harness"

func mtuBytes(mtu C.enum_ibv_mtu) int {
	if mtu < C.IBV_MTU_256 || mtu > C.IBV_MTU_4096 {
		return 0
	}
	return 256 << (mtu - C.IBV_MTU_256)
}

func deviceOf(a *C.struct_attributes) harness.Device {
	device, port := &a.device, &a.port
	return harness.Device{
		Queried: a.device_queried != 0 && a.port_queried != 0,
		Atomics: device.atomic_cap != C.IBV_ATOMIC_NONE,
		MaxQP:   int(device.max_qp), MaxQPWR: int(device.max_qp_wr), MaxSGE: int(device.max_sge),
		MaxCQ: int(device.max_cq), MaxCQE: int(device.max_cqe),
		MaxMR: int(device.max_mr), MaxMRSize: uint64(device.max_mr_size),
		MaxPD: int(device.max_pd), MaxAH: int(device.max_ah),
		MaxSRQ: int(device.max_srq), MaxSRQWR: int(device.max_srq_wr),
		SRQResize:  device.device_cap_flags&C.IBV_DEVICE_SRQ_RESIZE != 0,
		MaxReadsIn: int(device.max_qp_rd_atom), MaxReadsOut: int(device.max_qp_init_rd_atom),
		PortActive: port.state == C.IBV_PORT_ACTIVE, Ethernet: port.link_layer == C.IBV_LINK_LAYER_ETHERNET,
		LID: int(port.lid), MTU: mtuBytes(port.active_mtu), MaxMessage: int(port.max_msg_sz),
	}
}

func requestedOf(a *C.struct_attributes) harness.Requested {
	return harness.Requested{
		RC: qpOf(&a.rc), UD: qpOf(&a.ud), AH: pathOf(&a.ah),
		MRAccess: harness.Access(a.mr_access), MRLength: uint64(a.mr_length),
		SendFlags: harness.SendFlags(a.send_flags), SolicitedDatagrams: uint64(a.solicited_datagrams),
	}
}

func qpOf(request *C.struct_qp_request) harness.QPAttributes {
	limits, attr := &request.cap, &request.attr
	return harness.QPAttributes{
		SendDepth: int(limits.max_send_wr), RecvDepth: int(limits.max_recv_wr),
		SendSGE: int(limits.max_send_sge), RecvSGE: int(limits.max_recv_sge), Inline: int(limits.max_inline_data),
		Access: harness.Access(attr.qp_access_flags), PKeyIndex: int(attr.pkey_index), QKey: uint32(attr.qkey),
		MTU: mtuBytes(attr.path_mtu), Path: pathOf(&attr.ah_attr),
		AckTimer: int(attr.timeout), AckRetry: int(attr.retry_cnt),
		RNRTimer: int(attr.min_rnr_timer), RNRRetry: int(attr.rnr_retry),
		ReadsIn: int(attr.max_dest_rd_atomic), ReadsOut: int(attr.max_rd_atomic),
	}
}

func pathOf(ah *C.struct_ibv_ah_attr) harness.Path {
	return harness.Path{
		LID: int(ah.dlid), SL: int(ah.sl), Port: int(ah.port_num), Global: ah.is_global != 0,
		GID: ah.grh.dgid, HopLimit: int(ah.grh.hop_limit), TrafficClass: int(ah.grh.traffic_class),
	}
}
