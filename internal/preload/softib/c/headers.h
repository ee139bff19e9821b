/*
 * What the headers of older rdma-core lack, back to release 22. They have no version number, so a macro
 * of release 30 stands for the ibv_wr_ calls and libefa. Without it the device has neither.
 */
#ifndef SOFTIB_HEADERS_H
#define SOFTIB_HEADERS_H

#include <infiniband/verbs.h>

#define ACCESS_HUGE_PAGES (1u << 7)
#define ACCESS_OPTIONAL 0x3ff00000u
#define ATTR_SEND_OPS (1u << 6)
/* An opcode's bit in send_ops_flags. */
#define WITH(opcode) (UINT64_C(1) << IBV_WR_##opcode)

#ifdef IB_ROCE_UDP_ENCAP_VALID_PORT_MIN
#define HAS_WR_CALLS 1
#define send_ops_of(attr) ((attr)->send_ops_flags)
#else
#define HAS_WR_CALLS 0
#define send_ops_of(attr) UINT64_C(0)
#define ibv_qp_ex plain_qp
struct plain_qp {
	struct ibv_qp qp_base;
};
#endif

#endif
