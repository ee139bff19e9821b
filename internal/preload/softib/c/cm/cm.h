/*
 * librdmacm for the software fabric.
 *
 * A thread in each process stands in for the kernel's connection manager. Processes exchange
 * InfiniBand's CM messages over Unix sockets in the fabric's folder, and own ports by locks on
 * a file there. The device is reached through the public verbs alone, as the real library does.
 *
 * One lock guards everything. Functions named cm_* expect it held, unless they say otherwise,
 * and those that return int return 0 or an errno value.
 */
#pragma once

#include <errno.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "message.h"
#include "softib.h"
#include "verbs.h"

enum {
	CM_PORT_NUM = 1,
	CM_PACKET_LIFE = 18, /* 4.096 us << 18, a subnet manager's usual setting */
	CM_MAX_RETRY = 7,
};

enum cm_state {
	CM_IDLE,
	CM_BOUND,
	CM_LISTENING,
	CM_ADDR_RESOLVED,
	CM_ROUTE_RESOLVED,
	/* From here on the id has, or has had, a peer. */
	CM_REQ_SENT,
	CM_REQ_RECEIVED,
	CM_REP_SENT,
	CM_REP_RECEIVED,
	CM_ESTABLISHED,
	CM_DREQ_SENT,
	CM_DREQ_RECEIVED,
	CM_TIMEWAIT,
	CM_CLOSED,
};

struct cm_event {
	struct rdma_cm_event public;
	struct cm_id *owner; /* who waits for the acknowledgement: the listener, for a request */
	TAILQ_ENTRY(cm_event) queued;
	uint8_t private_data[CM_REP_DATA];
};

struct cm_channel {
	struct rdma_event_channel public; /* its fd is readable exactly while events are queued */
	int signal_fd;
	pid_t pid;
	unsigned waiters;
	TAILQ_HEAD(, cm_event) events;
	LIST_HEAD(, cm_id) ids;
};

/* What the two sides agreed on, as seen from this one. */
struct cm_terms {
	uint8_t responder_resources;
	uint8_t initiator_depth;
	uint8_t retry_count;
	uint8_t rnr_retry_count;
};

struct cm_id {
	struct rdma_cm_id public;
	enum cm_state state;
	uint32_t number;
	pid_t pid;
	bool synchronous; /* it has a channel of its own, and each call waits for its event */
	unsigned unacknowledged;

	struct cm_link *link;
	uint32_t peer_number; /* 0 until the peer has answered */
	struct cm_endpoint peer;
	struct cm_terms terms;
	uint32_t psn;
	struct ibv_sa_path_rec path;

	bool reuse_address;
	bool family_only;
	uint8_t type_of_service;
	uint8_t ack_timeout;

	union cm_address bound; /* as it was bound: resolving fills in the public copy of a wildcard */
	bool holds_port;
	int64_t deadline_ms;		      /* 0 when no timer runs */
	struct ibv_qp_init_attr *qp_template; /* for each request that rdma_get_request returns */

	LIST_ENTRY(cm_id) by_number, by_port, by_link, by_channel;
	TAILQ_ENTRY(cm_id) by_deadline;
};

/* A socket to another process, shared by every connection that one of them makes to the other. */
struct cm_link {
	int fd;
	pid_t dialled; /* the peer, if this side dialled; only that side sends requests, and hangs up */
	struct cm_message incoming;
	size_t received;
	bool congested;
	STAILQ_HEAD(, cm_outgoing) backlog;
	LIST_HEAD(, cm_id) ids;
	LIST_ENTRY(cm_link) all;
};

static inline struct cm_id *cm_id_of(struct rdma_cm_id *id)
{
	return (struct cm_id *)id;
}

static inline struct cm_channel *cm_channel_of(struct rdma_event_channel *channel)
{
	return (struct cm_channel *)channel;
}

static inline bool cm_is_datagram(const struct cm_id *id)
{
	return id->public.qp_type == IBV_QPT_UD;
}

static inline uint8_t cm_min(int a, int b)
{
	return (uint8_t)(a < b ? a : b);
}

/* Turns an errno value into librdmacm's convention. */
static inline int cm_result(int error)
{
	if (!error)
		return 0;
	errno = error;
	return -1;
}

/* engine.c */
void cm_lock(void);
void cm_unlock(void);
void cm_await_acknowledgements(struct cm_id *id);
void cm_announce_acknowledgement(void);
int cm_engine_acquire(void);  /* without the lock */
void cm_engine_release(void); /* without the lock */
int cm_watch(int fd, int operation, uint32_t events);
void cm_wake(void);

/* timer.c */
void cm_timer_start(struct cm_id *id, int milliseconds);
void cm_timer_stop(struct cm_id *id);
int cm_timers_run(void);
void cm_timers_forget(void);

/* link.c */
int cm_links_open(const char *folder);
void cm_links_close(bool inherited);
void cm_links_serve(int fd);
int cm_link_dial(struct cm_id *id, pid_t peer);
void cm_link_join(struct cm_id *id, struct cm_link *link);
void cm_link_leave(struct cm_id *id);
void cm_link_send(struct cm_link *link, const struct cm_message *message);

/* port.c */
int cm_ports_open(const char *folder);
void cm_ports_close(void);
int cm_port_bind(struct cm_id *id);
int cm_port_listen(struct cm_id *id);
void cm_port_release(struct cm_id *id);
struct cm_id *cm_port_listener(enum rdma_port_space space, const struct sockaddr *address);
pid_t cm_port_owner(enum rdma_port_space space, const struct sockaddr *address);

/* address.c; these need no lock */
size_t cm_address_size(const struct sockaddr *address);
in_port_t cm_address_port(const struct sockaddr *address);
void cm_address_set_port(struct sockaddr *address, in_port_t port);
bool cm_address_is_any(const struct sockaddr *address);
bool cm_address_is_local(const struct sockaddr *address);
void cm_address_make_loopback(struct sockaddr *address);

/* device.c */
int cm_device_open(void);
void cm_device_forget(void);
int cm_device_attach(struct cm_id *id);
void cm_device_detach(struct cm_id *id);
const struct ibv_device_attr *cm_device_limits(void);
struct cm_endpoint cm_device_endpoint(void);
void cm_route_to(struct cm_id *id, const struct cm_endpoint *peer);
struct ibv_ah_attr cm_route_ah(const struct cm_id *id);

/* id.c */
struct cm_id *cm_id_new(struct cm_channel *channel, void *context, enum rdma_port_space space);
struct cm_id *cm_id_find(uint32_t number);
void cm_id_shut_down(struct cm_id *id);
void cm_id_free(struct cm_id *id);
void cm_ids_forget(void);

/* channel.c */
struct cm_event *cm_post(struct cm_id *id, enum rdma_cm_event_type type, int status);
void cm_withdraw_events(struct cm_id *id);
void cm_move(struct cm_id *id, struct cm_channel *channel);
int cm_take_event(struct cm_channel *channel, struct cm_event **event);

/* event.c; without the lock */
int cm_complete(struct cm_id *id, int error);
void cm_release_event(struct rdma_cm_id *id);

/* protocol.c */
void cm_send(struct cm_id *id, struct cm_message *message);
void cm_close(struct cm_id *id);
void cm_hang_up(struct cm_id *id);
void cm_enter_timewait(struct cm_id *id);
void cm_deliver(struct cm_id *id, const struct cm_message *message);
void cm_receive(struct cm_link *link, const struct cm_message *message);
void cm_peer_gone(struct cm_id *id);
void cm_timer_expired(struct cm_id *id);

/* connect.c */
int cm_establish(struct cm_id *id);

/* qp.c */
int cm_qp_prepare(struct cm_id *id, struct ibv_qp *qp);
int cm_qp_connect(struct cm_id *id, uint8_t responder_resources, uint8_t initiator_depth);
int cm_qp_fail(struct cm_id *id);
