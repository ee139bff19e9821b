/* The connection manager before any peer is involved: ports, states, options and channels. */
#include "cmrig.h"

#include <arpa/inet.h>
#include <fcntl.h>

static int bind_any(struct rdma_cm_id *id, in_port_t port)
{
	return rdma_bind_addr(
		id, (struct sockaddr *)&(struct sockaddr_in){.sin_family = AF_INET, .sin_port = port});
}

SCENARIO(cm_bind)
{
	struct rdma_cm_id *first = new_id(RDMA_PS_TCP), *second = new_id(RDMA_PS_TCP),
			  *any = new_id(RDMA_PS_TCP);
	struct sockaddr_in foreign = {.sin_family = AF_INET, .sin_addr.s_addr = inet_addr("203.0.113.9")};

	note_call("free port", rdma_bind_addr(first, local_address(0)));

	in_port_t port = rdma_get_src_port(first);
	note("bound", "device %d, port %u, ephemeral %d", !!first->verbs, first->port_num,
	     ntohs(port) >= 32768);
	note_call("twice", rdma_bind_addr(first, local_address(0)));
	note_call("port in use", rdma_bind_addr(second, local_address(port)));
	note_call("wildcard on a port in use", bind_any(new_id(RDMA_PS_TCP), port));
	note_call("same port in another space", rdma_bind_addr(new_id(RDMA_PS_UDP), local_address(port)));
	MUST(!rdma_destroy_id(first));
	note_call("wildcard on the freed port", bind_any(any, port));
	note("wildcard", "device %d", !!any->verbs);
	note_call("address under a wildcard", rdma_bind_addr(second, local_address(port)));
	note_call("another host's address", rdma_bind_addr(new_id(RDMA_PS_TCP), (struct sockaddr *)&foreign));
	foreign.sin_family = AF_UNIX;
	note_call("unknown family", rdma_bind_addr(new_id(RDMA_PS_TCP), (struct sockaddr *)&foreign));
}

SCENARIO(cm_bind_loopback)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);
	struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

	MUST(!rdma_bind_addr(id, (struct sockaddr *)&loopback));
	note("device", id->verbs ? "yes" : "no");
}

static struct rdma_cm_id *reusing_id(void)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);

	MUST(!rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &(int){1}, sizeof(int)));
	return id;
}

SCENARIO(cm_reuse_address)
{
	struct rdma_cm_id *first = reusing_id(), *second = reusing_id();
	in_port_t port = htons(20000);

	MUST(!rdma_bind_addr(first, local_address(port)));
	note_call("both allow it", rdma_bind_addr(second, local_address(port)));
	note_call("one does not", rdma_bind_addr(new_id(RDMA_PS_TCP), local_address(port)));
	note_call("listen on a shared port", rdma_listen(first, 0));
	MUST(!rdma_destroy_id(second));
	note_call("listen alone", rdma_listen(first, 0));
	note_call("share with a listener", rdma_bind_addr(reusing_id(), local_address(port)));
}

SCENARIO(cm_wrong_state)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP), *listener = new_listener(RDMA_PS_TCP);

	note_call("disconnect an idle id", rdma_disconnect(id));
	note_call("reject on an idle id", rdma_reject(id, NULL, 0));
	MUST(!rdma_bind_addr(id, local_address(0)));
	note_call("route before address", rdma_resolve_route(id, 100));
	give_qp(id);
	note_state("new QP", id->context);
	note_call("second QP", rdma_create_qp(id, NULL, &(struct ibv_qp_init_attr){.qp_type = IBV_QPT_RC}));
	note_call("connect before route", rdma_connect(id, with_data(0)));
	note_call("accept without a request", rdma_accept(id, with_data(0)));
	note_call("disconnect a bound id", rdma_disconnect(id));
	note_call("listen twice", rdma_listen(listener, 0));
	note_call("resolve on a listener", rdma_resolve_addr(listener, NULL, local_address(htons(1)), 100));
	note_call("listen on a routed id", rdma_listen(routed_id(RDMA_PS_TCP, htons(1)), 0));
	id = new_id(RDMA_PS_TCP);
	note_call("listen without binding", rdma_listen(id, 0));
	note("its port", rdma_get_src_port(id) ? "chosen" : "none");
}

SCENARIO(cm_no_route)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);
	struct sockaddr_in foreign = {.sin_family = AF_INET, .sin_addr.s_addr = inet_addr("203.0.113.9")};

	note_call("resolve", rdma_resolve_addr(id, NULL, (struct sockaddr *)&foreign, 100));
	note_no_event("event", id);
}

SCENARIO(cm_options)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);
	uint8_t byte = 8;
	int word = 1;

	note_call("type of service", rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &byte, 1));
	note_call("wrong size", rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &word, sizeof(word)));
	note_call("timeout", rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &byte, 1));
	note_call("one family",
		  rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &word, sizeof(word)));
	note_call("unknown option", rdma_set_option(id, RDMA_OPTION_ID, 99, &word, sizeof(word)));
	note_call("unknown level", rdma_set_option(id, 99, 0, &word, sizeof(word)));
}

SCENARIO(cm_channel)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);
	struct rdma_event_channel *first = id->channel, *second = rdma_create_event_channel();
	struct rdma_cm_event *event;

	MUST(second && !fcntl(first->fd, F_SETFL, O_NONBLOCK));
	note_call("empty", rdma_get_cm_event(first, &event));
	MUST(!rdma_resolve_addr(id, NULL, local_address(htons(1)), 2000) && readable(first->fd, PATIENCE_MS));
	note_call("migrate", rdma_migrate_id(id, second));
	note("event moved", "old %d, new %d", readable(first->fd, 0), readable(second->fd, 0));
	MUST(!rdma_destroy_id(id));
	note("event after destroying its id", "%d", readable(second->fd, 0));
}

static void note_lookup(const char *name, const char *node, struct rdma_addrinfo hints)
{
	struct rdma_addrinfo *info;

	hints.ai_flags |= RAI_NUMERICHOST | RAI_NOROUTE;

	int result = rdma_getaddrinfo(node, "7471", &hints, &info);
	if (result) {
		note(name, "%d", result);
		return;
	}
	note(name, "family %d, QP type %d, space %#x, source %u bytes, destination %u bytes", info->ai_family,
	     info->ai_qp_type, info->ai_port_space, info->ai_src_len, info->ai_dst_len);
	rdma_freeaddrinfo(info);
}

SCENARIO(cm_getaddrinfo)
{
	note_lookup("client", "127.0.0.1", (struct rdma_addrinfo){.ai_port_space = RDMA_PS_TCP});
	note_lookup("server", NULL,
		    (struct rdma_addrinfo){.ai_flags = RAI_PASSIVE, .ai_port_space = RDMA_PS_TCP});
	note_lookup("datagram", "127.0.0.1", (struct rdma_addrinfo){.ai_qp_type = IBV_QPT_UD});
	note_lookup("IPv6", "::1", (struct rdma_addrinfo){.ai_qp_type = IBV_QPT_RC});
	note_lookup("not a number", "no.such", (struct rdma_addrinfo){0});
}
