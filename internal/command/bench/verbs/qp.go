package verbs

// #include <fcntl.h>
// #include "srd.h"
import "C"

import (
	"cmp"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

// Type is a transport.
type Type string

// The transports.
const (
	RC  Type = "RC"
	UC  Type = "UC"
	UD  Type = "UD"
	XRC Type = "XRC"
	SRD Type = "SRD"
)

// Datagram reports whether each send names its destination.
func (t Type) Datagram() bool { return t == UD || t == SRD }

const (
	// qkey is librdmacm's, so that a QP can be reached with or without it.
	qkey = C.RDMA_UDP_QKEY
	// rnrForever is the RNR retry count that has no end, and rnrTimer stands for 0.64 ms.
	rnrForever, rnrTimer = 7, 12
	psnMask              = 1<<24 - 1
)

// Config describes a QP.
type Config struct {
	Type               Type
	Requests, Receives *CQ
	// SRQ, if set, takes the place of a receive queue. XRC needs one.
	SRQ                     *SRQ
	SendDepth, ReceiveDepth int
	// Inline is the size up to which sends and writes carry their data in the request.
	Inline int
	// SendList and ReceiveList are how many requests go to the driver at a time, from 1 to MaxList.
	SendList, ReceiveList int
	Access                Access
	Path
}

// Path is how packets travel. With librdmacm, the route decides on all but the last four.
type Path struct {
	MTU, SL, HopLimit, Class, PKeyIndex int
	// Timeout is the exponent of the wait for an acknowledgement.
	Timeout, Retries, Reads int
	// TOS is for librdmacm alone. Zero leaves it unset.
	TOS int
}

// SRQ is a shared receive queue.
type SRQ struct {
	srq    *C.struct_ibv_srq
	xrcd   *C.struct_ibv_xrcd
	number C.uint32_t
}

// CreateSRQ makes a queue for QPs of that type. XRC's has a domain of its own, and completes on receives.
func (d *Device) CreateSRQ(t Type, depth int, receives *CQ) (*SRQ, error) {
	s, size := &SRQ{}, C.struct_ibv_srq_attr{max_wr: C.uint32_t(depth), max_sge: 1}
	var errno error
	if t != XRC {
		s.srq, errno = C.go_ibv_create_srq(d.pd, &C.struct_ibv_srq_init_attr{attr: size})
	} else {
		if s.xrcd, errno = C.ibv_open_xrcd(d.context, &C.struct_ibv_xrcd_init_attr{
			comp_mask: C.IBV_XRCD_INIT_ATTR_FD | C.IBV_XRCD_INIT_ATTR_OFLAGS, fd: -1, oflags: C.O_CREAT,
		}); s.xrcd == nil {
			return nil, failed("ibv_open_xrcd", errno)
		}
		d.own(func() error { return status("ibv_close_xrcd", C.ibv_close_xrcd(s.xrcd)) })
		s.srq, errno = C.verbs_go_create_srq_ex(d.context, &C.struct_ibv_srq_init_attr_ex{
			attr: size, srq_type: C.IBV_SRQT_XRC, pd: d.pd, xrcd: s.xrcd, cq: receives.cq,
			comp_mask: C.IBV_SRQ_INIT_ATTR_TYPE | C.IBV_SRQ_INIT_ATTR_PD | C.IBV_SRQ_INIT_ATTR_XRCD | C.IBV_SRQ_INIT_ATTR_CQ,
		})
	}
	if s.srq == nil {
		return nil, failed("ibv_create_srq", errno)
	}
	d.own(func() error { return status("ibv_destroy_srq", C.go_ibv_destroy_srq(s.srq)) })
	if t != XRC {
		return s, nil
	}
	var number C.uint32_t
	err := status("ibv_get_srq_num", C.ibv_get_srq_num(s.srq, &number))
	s.number = number
	return s, err
}

// QP is a queue pair. For XRC it is two: one that sends, and one that the peer's requests reach.
type QP struct {
	device *Device
	config Config
	// sender is in C's memory, which spares each post a check of its pointers.
	sender  *C.struct_sender
	inbound *C.struct_ibv_qp
	srq     *C.struct_ibv_srq
	psn     uint32
	// retriesRNR is true for an SRD QP that must be told how often to.
	retriesRNR bool
}

// Card is what a peer must know of a QP.
type Card struct{ Outbound, Inbound, SRQ, PSN uint32 }

// Card describes the QP. A receive's completion names Inbound.
func (q *QP) Card() Card {
	card := Card{Outbound: uint32(q.sender.qp.qp_num), Inbound: uint32(q.inbound.qp_num), PSN: q.psn}
	if q.config.SRQ != nil {
		card.SRQ = uint32(q.config.SRQ.number)
	}
	return card
}

func (d *Device) newQP(config Config) (*QP, C.struct_ibv_qp_init_attr) {
	sender := (*C.struct_sender)(C.malloc(C.sizeof_struct_sender))
	d.own(func() error { C.free(unsafe.Pointer(sender)); return nil })
	*sender = C.struct_sender{qkey: qkey, most_inline: C.uint32_t(config.Inline), list: C.int(config.SendList)}
	q := &QP{device: d, config: config, sender: sender, psn: rand.Uint32() & psnMask}
	attr := C.struct_ibv_qp_init_attr{send_cq: config.Requests.cq, recv_cq: config.Receives.cq, qp_type: C.IBV_QPT_RC,
		cap: C.struct_ibv_qp_cap{max_send_wr: C.uint32_t(config.SendDepth), max_send_sge: 1,
			max_inline_data: C.uint32_t(config.Inline)}}
	if config.SRQ != nil {
		q.srq, attr.srq = config.SRQ.srq, config.SRQ.srq
	} else {
		attr.cap.max_recv_wr, attr.cap.max_recv_sge = C.uint32_t(config.ReceiveDepth), 1
	}
	return q, attr
}

// CreateQP makes a QP that can take receives. One for datagrams can send too, once it has been aimed.
func (d *Device) CreateQP(config Config) (*QP, error) {
	q, attr := d.newQP(config)
	var err error
	switch config.Type {
	case XRC:
		err = q.createXRC(attr)
	case SRD:
		err = q.createSRD(attr)
	default:
		attr.qp_type = map[Type]uint32{RC: C.IBV_QPT_RC, UC: C.IBV_QPT_UC, UD: C.IBV_QPT_UD}[config.Type]
		qp, errno := C.go_ibv_create_qp(d.pd, &attr)
		q.sender.qp, q.inbound, err = qp, qp, d.ownQP("ibv_create_qp", qp, errno)
	}
	if err != nil {
		return nil, err
	}
	return q, q.initialise()
}

func (d *Device) ownQP(function string, qp *C.struct_ibv_qp, errno error) error {
	if qp == nil {
		return failed(function, errno)
	}
	d.own(func() error { return status("ibv_destroy_qp", C.go_ibv_destroy_qp(qp)) })
	return nil
}

func (q *QP) createXRC(plain C.struct_ibv_qp_init_attr) (errno error) {
	d := q.device
	q.sender.qp, errno = C.verbs_go_create_qp_ex(d.context, &C.struct_ibv_qp_init_attr_ex{
		qp_type: C.IBV_QPT_XRC_SEND, send_cq: plain.send_cq, cap: plain.cap, comp_mask: C.IBV_QP_INIT_ATTR_PD, pd: d.pd})
	if err := d.ownQP("ibv_create_qp_ex", q.sender.qp, errno); err != nil {
		return err
	}
	q.inbound, errno = C.verbs_go_create_qp_ex(d.context, &C.struct_ibv_qp_init_attr_ex{
		qp_type: C.IBV_QPT_XRC_RECV, comp_mask: C.IBV_QP_INIT_ATTR_XRCD, xrcd: q.config.SRQ.xrcd})
	return d.ownQP("ibv_create_qp_ex", q.inbound, errno)
}

func (q *QP) createSRD(plain C.struct_ibv_qp_init_attr) error {
	if err := loadEFA(); err != nil {
		return err
	}
	var retriesRNR C.bool
	code := C.verbs_go_create_srd(q.sender, q.device.pd, &plain, &retriesRNR)
	if q.inbound, q.retriesRNR = q.sender.qp, bool(retriesRNR); q.sender.qp != nil {
		_ = q.device.ownQP("", q.sender.qp, nil) // It fails only for a QP that was not made.
	}
	return status("efadv_create_qp_ex", code)
}

// move takes a QP to a state, with those of the attributes that mask names.
func move(qp *C.struct_ibv_qp, state uint32, attr C.struct_ibv_qp_attr, mask C.int) error {
	attr.qp_state = state
	name := map[uint32]string{C.IBV_QPS_INIT: "INIT", C.IBV_QPS_RTR: "RTR", C.IBV_QPS_RTS: "RTS"}[state]
	return status("ibv_modify_qp to "+name, C.go_ibv_modify_qp(qp, &attr, mask|C.IBV_QP_STATE))
}

func (q *QP) initialise() error {
	const always = C.IBV_QP_PKEY_INDEX | C.IBV_QP_PORT
	attr := C.struct_ibv_qp_attr{pkey_index: C.uint16_t(q.config.PKeyIndex), port_num: C.uint8_t(q.device.Number),
		qkey: qkey, qp_access_flags: C.uint(q.config.Access &^ Local), sq_psn: C.uint32_t(q.psn), rnr_retry: rnrForever}
	if !q.config.Type.Datagram() {
		err := move(q.inbound, C.IBV_QPS_INIT, attr, always|C.IBV_QP_ACCESS_FLAGS)
		if err == nil && q.config.Type == XRC {
			err = move(q.sender.qp, C.IBV_QPS_INIT, attr, always|C.IBV_QP_ACCESS_FLAGS)
		}
		return err
	}
	sending := C.int(C.IBV_QP_SQ_PSN)
	if q.retriesRNR {
		sending |= C.IBV_QP_RNR_RETRY
	}
	return cmp.Or(move(q.inbound, C.IBV_QPS_INIT, attr, always|C.IBV_QP_QKEY), move(q.inbound, C.IBV_QPS_RTR, attr, 0),
		move(q.inbound, C.IBV_QPS_RTS, attr, sending))
}

// Connect joins the QP to a peer's, or aims its datagrams there.
func (q *QP) Connect(to Address, peer Card) error {
	path, d := q.config.Path, q.device
	route := C.struct_ibv_ah_attr{dlid: C.uint16_t(to.LID), sl: C.uint8_t(path.SL), port_num: C.uint8_t(d.Number)}
	if to.Global || d.Address.Global {
		if !to.GID.IsValid() {
			return fmt.Errorf("the peer has no GID")
		}
		route.is_global, route.grh = 1, C.struct_ibv_global_route{dgid: to.GID.As16(), sgid_index: C.uint8_t(d.GID),
			hop_limit: C.uint8_t(path.HopLimit), traffic_class: C.uint8_t(path.Class)}
	}
	if q.config.Type.Datagram() {
		return q.aim(route, peer.Inbound, qkey)
	}
	attr := C.struct_ibv_qp_attr{
		ah_attr: route, path_mtu: uint32(bits.Len(uint(path.MTU)) - 8), dest_qp_num: C.uint32_t(peer.Outbound),
		rq_psn: C.uint32_t(peer.PSN), sq_psn: C.uint32_t(q.psn), max_dest_rd_atomic: C.uint8_t(path.Reads),
		max_rd_atomic: C.uint8_t(path.Reads), min_rnr_timer: rnrTimer, timeout: C.uint8_t(path.Timeout),
		retry_cnt: C.uint8_t(path.Retries), rnr_retry: rnrForever,
	}
	const receiving = C.IBV_QP_AV | C.IBV_QP_PATH_MTU | C.IBV_QP_DEST_QPN | C.IBV_QP_RQ_PSN
	var responder, requester C.int
	if q.config.Type != UC {
		responder = C.IBV_QP_MAX_DEST_RD_ATOMIC | C.IBV_QP_MIN_RNR_TIMER
		requester = C.IBV_QP_TIMEOUT | C.IBV_QP_RETRY_CNT | C.IBV_QP_RNR_RETRY | C.IBV_QP_MAX_QP_RD_ATOMIC
	}
	err := move(q.inbound, C.IBV_QPS_RTR, attr, receiving|responder)
	if err == nil && q.config.Type == XRC {
		attr.dest_qp_num, q.sender.destination = C.uint32_t(peer.Inbound), C.uint32_t(peer.SRQ)
		err = move(q.sender.qp, C.IBV_QPS_RTR, attr, receiving)
	}
	if err != nil {
		return err
	}
	return move(q.sender.qp, C.IBV_QPS_RTS, attr, C.IBV_QP_SQ_PSN|requester)
}

func (q *QP) aim(route C.struct_ibv_ah_attr, number, key uint32) error {
	ah, errno := C.go_ibv_create_ah(q.device.pd, &route)
	if ah == nil {
		return failed("ibv_create_ah", errno)
	}
	q.device.own(func() error { return status("ibv_destroy_ah", C.go_ibv_destroy_ah(ah)) })
	q.sender.ah, q.sender.destination, q.sender.qkey = ah, C.uint32_t(number), C.uint32_t(key)
	return nil
}
