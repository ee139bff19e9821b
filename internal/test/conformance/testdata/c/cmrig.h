/* Ids of the connection manager, on the address in $SCENARIO_ADDRESS or else on 127.0.0.1. */
#pragma once

#include "rig.h"

#include <rdma/rdma_cma.h>

struct connection {
	struct rdma_cm_id *listener, *client, *server;
};

struct sockaddr *local_address(in_port_t port);	       /* valid until the next call */
struct rdma_cm_id *new_id(enum rdma_port_space space); /* on a channel of its own */
struct rdma_cm_id *new_listener(enum rdma_port_space space);
struct rdma_cm_id *routed_id(enum rdma_port_space space, in_port_t port);
struct end *give_qp(struct rdma_cm_id *id); /* also becomes the id's context */
struct rdma_conn_param *with_data(uint8_t length);

/* These take and acknowledge the next event. The id of a request moves to a channel of its own. */
struct rdma_cm_id *expect(struct rdma_cm_id *id, enum rdma_cm_event_type type);
struct rdma_cm_id *note_event(const char *name, struct rdma_cm_id *id);
void note_no_event(const char *name, struct rdma_cm_id *id);

struct connection routed(void);	   /* the client has its QP */
struct connection requested(void); /* so has the server, which has taken the request */
struct connection established(void);
