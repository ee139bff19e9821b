/* The messages of the connection manager. Both ends run the same build, so they travel as they are. */
#pragma once

#include <rdma/rdma_cma.h>
#include <stdint.h>

/* InfiniBand's room for private data. A request loses 36 bytes to its IP addresses. */
enum {
	CM_REQ_DATA = 56,
	CM_REP_DATA = 196,
	CM_REJ_DATA = 148,
	CM_DATAGRAM_REQ_DATA = 180,
	CM_DATAGRAM_REP_DATA = 136,
};

/* Reasons for a rejection, which an event reports as its status. */
enum cm_reason {
	CM_DATAGRAM_UNSUPPORTED = 1,
	CM_DATAGRAM_REJECTED = 2,
	CM_REJECT_NO_RESOURCES = 3,
	CM_REJECT_TIMEOUT = 4,
	CM_REJECT_INVALID_SERVICE = 8,
	CM_REJECT_CONSUMER = 28,
	CM_REJECT_VENDOR_OPTION = 35,
};

enum cm_operation {
	CM_REQ = 1,
	CM_REP,
	CM_RTU,
	CM_REJ,
	CM_DREQ,
	CM_DREP,
	CM_LOST, /* the fabric would have lost your message: time out now */
};

/* Where a QP is on the fabric. */
struct cm_endpoint {
	union ibv_gid gid;
	uint32_t qp_num;
	uint32_t psn;
	uint16_t lid;
	uint8_t mtu;
};

union cm_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct cm_message {
	enum cm_operation operation;
	uint32_t from, to; /* numbers of ids; to is 0 until the receiver's is known */
	int rank;	   /* the sender's */
	enum cm_reason reason;
	enum rdma_port_space space;
	enum ibv_qp_type qp_type;
	union cm_address source, destination;
	struct cm_endpoint sender;
	struct rdma_conn_param param; /* the sender's, less its private data */
	uint8_t private_data[CM_REP_DATA];
};
