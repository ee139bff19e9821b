/* Connecting, rejecting and disconnecting. */
#include "cmrig.h"

static void note_qp(const char *name, struct rdma_cm_id *id)
{
	struct ibv_qp_attr attr;
	struct ibv_qp_init_attr init;

	MUST(!ibv_query_qp(id->qp, &attr, RC_INIT_MASK | RC_RTR_MASK | RC_RTS_MASK, &init));
	note(name, "%s, rights %#x, responder %u, initiator %u, retry %u, RNR retry %u, RNR timer %u",
	     state_name(attr.qp_state), attr.qp_access_flags, attr.max_dest_rd_atomic, attr.max_rd_atomic,
	     attr.retry_cnt, attr.rnr_retry, attr.min_rnr_timer);
}

SCENARIO(cm_connect)
{
	struct connection c = routed();

	c.listener->context = &c;
	note_call("57 bytes", rdma_connect(c.client, with_data(57)));
	note_call("56 bytes", rdma_connect(c.client, with_data(56)));
	note_call("twice", rdma_connect(c.client, with_data(0)));
	MUST(c.server = note_event("request", c.listener));
	note("server's id", "listener's context %d, same device %d, listener's port %d, client's port %d",
	     c.server->context == &c, c.server->verbs == c.client->verbs,
	     rdma_get_src_port(c.server) == rdma_get_dst_port(c.client),
	     rdma_get_dst_port(c.server) == rdma_get_src_port(c.client));

	struct end *client = c.client->context, *server = give_qp(c.server);
	struct rdma_conn_param *reply = with_data(196);
	reply->responder_resources = 2;
	reply->initiator_depth = 1;
	reply->rnr_retry_count = 3;
	note_call("accept", rdma_accept(c.server, reply));
	note_event("client", c.client);
	note_event("server", c.server);
	note_qp("client's QP", c.client);
	note_qp("server's QP", c.server);
	MUST(!post(client, request(client, server, IBV_WR_RDMA_READ, 8)));
	note_completion("client reads", client);
	MUST(!post(server, request(server, client, IBV_WR_RDMA_WRITE, 8)));
	note_completion("server writes", server);
	note_call("reject afterwards", rdma_reject(c.server, NULL, 0));
	note_call("notify afterwards", rdma_notify(c.server, IBV_EVENT_COMM_EST));
}

SCENARIO(cm_no_reads)
{
	struct connection c = routed();
	struct rdma_conn_param *param = with_data(3);

	param->responder_resources = 254;
	note_call("more than the device has", rdma_connect(c.client, param));
	param->responder_resources = param->initiator_depth = 0;
	param->retry_count = param->rnr_retry_count = 200;
	MUST(!rdma_connect(c.client, param) && (c.server = note_event("request", c.listener)));
	give_qp(c.server);
	MUST(!rdma_accept(c.server, NULL));
	note_event("client", c.client);
	note_qp("client's QP", c.client);
	note_qp("server's QP", c.server);
}

/* The cma provider accepts with a QP that it made on another id. */
SCENARIO(cm_borrowed_qp)
{
	struct connection c = routed();
	struct rdma_cm_id *lender = new_id(RDMA_PS_TCP);

	MUST(!rdma_bind_addr(lender, local_address(0)) && !rdma_connect(c.client, with_data(0)));

	struct end *client = c.client->context, *server = give_qp(lender);
	c.server = expect(c.listener, RDMA_CM_EVENT_CONNECT_REQUEST);
	c.server->qp = lender->qp;
	lender->qp = NULL;
	MUST(!rdma_destroy_id(lender) && !rdma_accept(c.server, NULL));
	expect(c.client, RDMA_CM_EVENT_ESTABLISHED);
	MUST(!post_receive(server, 100, 8) && !post(client, request(client, server, IBV_WR_SEND, 8)));
	note_completion("server", server);
}

SCENARIO(cm_own_qp)
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP);
	struct rdma_cm_id *client = routed_id(RDMA_PS_TCP, rdma_get_src_port(listener));
	struct rdma_conn_param *param = with_data(0);
	struct ibv_qp_attr attr = {.qp_state = IBV_QPS_RTR};
	int mask = 0;

	note_call("no QP and no parameters", rdma_connect(client, NULL));
	param->qp_num = new_end(IBV_QPT_RC)->qp->qp_num;
	MUST(!rdma_connect(client, param));

	struct rdma_cm_id *server = expect(listener, RDMA_CM_EVENT_CONNECT_REQUEST);
	give_qp(server);
	MUST(!rdma_accept(server, NULL));
	note_event("client", client);
	note_call("attributes for RTR", rdma_init_qp_attr(client, &attr, &mask));
	note("they hold", "mask %#x, the server's QP %d", mask, attr.dest_qp_num == server->qp->qp_num);
	note_no_event("server before establish", server);
	note_call("establish", rdma_establish(client));
	note_event("server", server);
}

SCENARIO(cm_reject)
{
	struct connection c = requested();

	note_call("149 bytes", rdma_reject(c.server, with_data(0)->private_data, 149));
	note_call("9 bytes", rdma_reject(c.server, with_data(0)->private_data, 9));
	note_event("client", c.client);
	note_state("client's QP", c.client->context);
	note_call("twice", rdma_reject(c.server, NULL, 0));
	note_call("accept afterwards", rdma_accept(c.server, NULL));
	note_call("connect again", rdma_connect(c.client, with_data(0)));
	note_call("disconnect", rdma_disconnect(c.client));
}

SCENARIO(cm_long_reply)
{
	struct connection c = requested();

	note_call("197 bytes", rdma_accept(c.server, with_data(197)));
	note_event("client", c.client);
	note_state("server's QP", c.server->context);
}

SCENARIO(cm_no_listener)
{
	struct connection c = routed();

	MUST(!rdma_destroy_id(c.listener) && !rdma_connect(c.client, with_data(0)));
	note_event("client", c.client);
}

SCENARIO(cm_listener_leaves)
{
	struct connection c = routed();

	MUST(!rdma_connect(c.client, with_data(0)) && readable(c.listener->channel->fd, PATIENCE_MS));
	MUST(!rdma_destroy_id(c.listener));
	note_event("client", c.client);
}

static void destroy(struct rdma_cm_id *id)
{
	rdma_destroy_qp(id);
	MUST(!rdma_destroy_id(id));
}

SCENARIO(cm_server_drops_request)
{
	struct connection c = requested();

	destroy(c.server);
	note_event("client", c.client);
}

SCENARIO(cm_client_gives_up)
{
	struct connection c = requested();

	destroy(c.client);
	note_no_event("server", c.server);
	note_call("accept", rdma_accept(c.server, NULL));
}

SCENARIO(cm_client_drops_reply)
{
	struct connection c = requested();

	MUST(!rdma_accept(c.server, NULL) && readable(c.client->channel->fd, PATIENCE_MS));
	destroy(c.client);
	note_event("server", c.server);
}

SCENARIO(cm_disconnect)
{
	struct connection c = established();

	MUST(!rdma_destroy_id(c.listener) && !post_receive(c.client->context, 100, 8));
	note_call("client disconnects", rdma_disconnect(c.client));
	note_completion("client's receive", c.client->context);
	note_event("server", c.server);
	note_state("server's QP", c.server->context);
	note_no_event("client before the answer", c.client);
	note_call("server disconnects", rdma_disconnect(c.server));
	note_event("client", c.client);
	note_call("twice", rdma_disconnect(c.client));
	note_event("client later", c.client);
	note_event("server later", c.server);
}

SCENARIO(cm_destroy_connected)
{
	struct connection c = established();

	destroy(c.server);
	note_event("client", c.client);
	note_state("client's QP", c.client->context);
}

SCENARIO(cm_datagram)
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_UDP), *server;
	in_port_t port = rdma_get_src_port(listener);
	struct rdma_cm_id *client = routed_id(RDMA_PS_UDP, port);

	note_state("new QP", give_qp(client));
	note_call("181 bytes", rdma_connect(client, with_data(181)));
	MUST(!rdma_connect(client, with_data(180)) && (server = note_event("request", listener)));
	give_qp(server);
	MUST(!rdma_accept(server, with_data(136)));
	note_event("accepted", client);

	client = routed_id(RDMA_PS_UDP, port);
	MUST(!rdma_connect(client, with_data(0)));
	MUST(!rdma_reject(expect(listener, RDMA_CM_EVENT_CONNECT_REQUEST), with_data(0)->private_data, 4));
	note_event("rejected", client);

	client = routed_id(RDMA_PS_UDP, port);
	MUST(!rdma_destroy_id(listener) && !rdma_connect(client, with_data(0)));
	note_event("no listener", client);
}
