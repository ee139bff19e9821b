/* What travels between processes. A message is one or more packets, which are not bound by the MTU. */
#ifndef SOFTIB_PACKET_H
#define SOFTIB_PACKET_H

#include <stdint.h>

#define PSN_MASK 0xffffffu
#define MAX_MTU 4096

enum packet_kind {
	PACKET_DATAGRAM,
	/* Requests */
	PACKET_SEND,
	PACKET_WRITE,
	PACKET_READ,
	PACKET_COMPARE_SWAP,
	PACKET_FETCH_ADD,
	/* Responses */
	PACKET_ACK,
	PACKET_DATA, /* answers a read or an atomic */
	PACKET_NAK,
	/* SRD */
	PACKET_SRD,
	PACKET_SRD_STATUS,
};

enum packet_flag {
	PACKET_IMMEDIATE = 1,
	PACKET_SOLICITED = 2,
	PACKET_GRH = 4,
	PACKET_XRC = 8,
	PACKET_CM = 16,
	PACKET_UC = 32, /* gets no response */
};

/*
 * Rings lose nothing, so a responder says so where hardware would stay silent, and the requester
 * needs no timeout. That is why a slow peer is never taken for a dead one.
 */
enum nak {
	NAK_LOST,      /* silence that will last: no such QP, a failed QP, the wrong peer or PSN */
	NAK_NOT_READY, /* silence that may end: the QP has not reached RTR */
	NAK_RNR,
	NAK_INVALID_REQUEST,
	NAK_ACCESS,
	NAK_OPERATION,
};

struct packet {
	uint32_t mark; /* the ring's own: see ring.c */
	uint32_t size; /* of this packet's payload */
	uint8_t kind, flags;
	uint8_t epoch; /* which attempt of the requester; a response echoes it */
	uint8_t mtu;
	uint16_t source_lid;
	uint8_t sl;
	union {
		uint8_t pkey_index; /* every port has the same table */
		uint8_t nak;
	};
	uint32_t dest_qpn, source_qpn, psn;
	uint32_t length, offset; /* of the message, and of this packet in it */
	uint32_t immediate;
	uint32_t key; /* the R_Key or Q_Key; in an RNR NAK, the timer code; or the status of an SRD send */
	uint32_t srq_number;
	union {
		uint64_t address;
		struct {
			uint32_t flow; /* as in the GRH's first word, host order */
			uint8_t hop_limit;
		} grh;
	};
	unsigned char payload[];
};

_Static_assert(sizeof(struct packet) == 56, "a header and 8 bytes fill one cache line");

struct operands {
	uint64_t compare_or_add, swap;
};

#endif
