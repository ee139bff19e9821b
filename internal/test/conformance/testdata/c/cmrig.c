#include "cmrig.h"

#include <arpa/inet.h>

enum {
	RESOLVE_TIMEOUT_MS = 2000,
	TIMEWAIT_PATIENCE_MS = 20000,
};

struct sockaddr *local_address(in_port_t port)
{
	static struct sockaddr_in address;
	const char *text = getenv("SCENARIO_ADDRESS");

	address = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port};
	MUST(inet_pton(AF_INET, text ? text : "127.0.0.1", &address.sin_addr) == 1);
	return (struct sockaddr *)&address;
}

struct rdma_cm_id *new_id(enum rdma_port_space space)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *id;

	MUST(channel && !rdma_create_id(channel, &id, NULL, space));
	return id;
}

struct rdma_cm_id *new_listener(enum rdma_port_space space)
{
	struct rdma_cm_id *id = new_id(space);

	MUST(!rdma_bind_addr(id, local_address(0)) && !rdma_listen(id, 0));
	return id;
}

struct rdma_cm_id *routed_id(enum rdma_port_space space, in_port_t port)
{
	struct rdma_cm_id *id = new_id(space);

	MUST(!rdma_resolve_addr(id, NULL, local_address(port), RESOLVE_TIMEOUT_MS));
	expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	MUST(!rdma_resolve_route(id, RESOLVE_TIMEOUT_MS));
	expect(id, RDMA_CM_EVENT_ROUTE_RESOLVED);
	return id;
}

struct end *give_qp(struct rdma_cm_id *id)
{
	struct end *end = end_on(id->verbs);
	struct ibv_qp_init_attr wishes = qp_wishes(end, id->qp_type);

	MUST(!rdma_create_qp(id, end->pd, &wishes));
	end->qp = id->qp;
	id->context = end;
	return end;
}

/* Parameters that all differ, with length bytes of private data, none of them 0. */
struct rdma_conn_param *with_data(uint8_t length)
{
	static uint8_t data[UINT8_MAX];
	static struct rdma_conn_param param;

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = (uint8_t)(i + 1);
	param = (struct rdma_conn_param){
		.private_data = data,
		.private_data_len = length,
		.responder_resources = 2,
		.initiator_depth = 4,
		.flow_control = 1,
		.retry_count = 5,
		.rnr_retry_count = 6,
	};
	return &param;
}

static struct rdma_cm_event *next_event(struct rdma_cm_id *id, int milliseconds)
{
	struct rdma_cm_event *event = NULL;

	if (readable(id->channel->fd, milliseconds))
		MUST(!rdma_get_cm_event(id->channel, &event));
	return event;
}

static struct rdma_cm_id *acknowledge(struct rdma_cm_event *event)
{
	struct rdma_cm_id *id = event->id;
	bool is_request = event->event == RDMA_CM_EVENT_CONNECT_REQUEST;

	MUST(!rdma_ack_cm_event(event));
	if (is_request)
		MUST(!rdma_migrate_id(id, rdma_create_event_channel()));
	return id;
}

struct rdma_cm_id *expect(struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event = next_event(id, PATIENCE_MS);

	MUST(event && event->event == type);
	return acknowledge(event);
}

static void describe_data(FILE *text, const uint8_t *data, size_t length)
{
	size_t sent = 0, end = length;

	while (sent < length && data[sent] == sent + 1)
		sent++;
	while (end > sent && data[end - 1] == 0)
		end--;
	fprintf(text, ", %zu of %zu bytes%s", sent, length, end > sent ? ", then not zeros" : "");
}

static void describe(FILE *text, const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;

	fprintf(text, "%s %d", rdma_event_str(event->event) + strlen("RDMA_CM_EVENT_"), event->status);
	if (param->private_data_len)
		describe_data(text, param->private_data, param->private_data_len);
	if (event->id->qp_type == IBV_QPT_UD)
		fprintf(text, ", Q_Key %x", event->param.ud.qkey);
	else if (param->qp_num)
		fprintf(text, ", responder %u, initiator %u, flow %u, retry %u, RNR retry %u, SRQ %u",
			param->responder_resources, param->initiator_depth, param->flow_control,
			param->retry_count, param->rnr_retry_count, param->srq);
}

static struct rdma_cm_id *note_within(const char *name, struct rdma_cm_id *id, int milliseconds)
{
	struct rdma_cm_event *event = next_event(id, milliseconds);
	char line[256];

	if (!event) {
		note(name, "nothing");
		return NULL;
	}

	FILE *text = fmemopen(line, sizeof(line), "w");
	MUST(text);
	describe(text, event);
	fclose(text);
	note(name, "%s", line);
	return acknowledge(event);
}

struct rdma_cm_id *note_event(const char *name, struct rdma_cm_id *id)
{
	return note_within(name, id, TIMEWAIT_PATIENCE_MS);
}

void note_no_event(const char *name, struct rdma_cm_id *id)
{
	note_within(name, id, SILENCE_MS);
}

struct connection routed(void)
{
	struct connection c = {.listener = new_listener(RDMA_PS_TCP)};

	c.client = routed_id(RDMA_PS_TCP, rdma_get_src_port(c.listener));
	give_qp(c.client);
	return c;
}

struct connection requested(void)
{
	struct connection c = routed();

	MUST(!rdma_connect(c.client, with_data(0)));
	c.server = expect(c.listener, RDMA_CM_EVENT_CONNECT_REQUEST);
	give_qp(c.server);
	return c;
}

struct connection established(void)
{
	struct connection c = requested();

	MUST(!rdma_accept(c.server, NULL));
	expect(c.client, RDMA_CM_EVENT_ESTABLISHED);
	expect(c.server, RDMA_CM_EVENT_ESTABLISHED);
	return c;
}
