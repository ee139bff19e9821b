/* These show only when one of ucm's connection messages is lost. */
#include "mutant.h"

#include <stdatomic.h>

enum {
	WIRE_VERSION = 9,
	OP_REQ = 1,
	OP_REP = 2,
	OP_RTU = 5
};

/* The start of a message, in network byte order. */
struct message {
	uint16_t version, op, source_port, destination_port;
	uint32_t source_queue, destination_queue;
	uint16_t private_size, padding;
	uint32_t source_id, destination_id;
	uint8_t read_depth, high_port_bytes[2], resends;
};

static int (*next_post_send)(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);
static _Atomic bool reply_was_resent;

static struct message *message_in(const struct ibv_qp *qp, const struct ibv_send_wr *request)
{
	if (qp->qp_type != IBV_QPT_UD || request->num_sge != 1 ||
	    request->sg_list->length < sizeof(struct message))
		return NULL;
	/* A consumer's datagram is posted with a cookie's address, and may lie in memory that cannot be read.
	 */
	if (request->wr_id >> 16)
		return NULL;
	struct message *message = (void *)request->sg_list->addr;

	return ntohs(message->version) == WIRE_VERSION ? message : NULL;
}

static bool repeats_last_rtu(const struct message *rtu)
{
	static _Atomic uint64_t last;
	uint64_t connection = (uint64_t)rtu->source_queue << 32 | rtu->source_id;

	return atomic_exchange(&last, connection) == connection;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
	struct message *message = message_in(qp, request);

	if (message && ntohs(message->op) == OP_RTU && repeats_last_rtu(message) &&
	    BUG("fault/lost-rtu-not-sent-again"))
		return 0;
	if (message && ntohs(message->op) == OP_REQ && message->resends > 1 &&
	    BUG("fault/request-resent-only-once"))
		return 0;
	if (message && ntohs(message->op) == OP_REP && message->resends)
		reply_was_resent = true;
	return next_post_send(qp, request, refused);
}

IMPORT(struct ibv_context *, ibv_open_device, struct ibv_device *device)
{
	struct ibv_context *context = next_ibv_open_device(device);

	if (context) {
		next_post_send = context->ops.post_send;
		context->ops.post_send = post_send;
	}
	return context;
}

ON_EVENT(got)
{
	if ((int)got->number == DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED &&
	    got->extension->type == DAT_IB_UD_PASSIVE_REMOTE_AH && reply_was_resent &&
	    BUG("fault/resent-reply-loses-the-peer"))
		got->extension->remote_ah.qpn = 0;
}
