/* Making, moving and destroying ids. */
#include "cm.h"

enum {
	BUCKETS = 1024,
	PSN_MASK = 0xffffff,
};

static LIST_HEAD(, cm_id) ids[BUCKETS];
static uint32_t last_number;

struct cm_id *cm_id_new(struct cm_channel *channel, void *context, enum rdma_port_space space)
{
	struct cm_id *id = calloc(1, sizeof(*id));

	if (!id)
		return NULL;
	id->public.channel = &channel->public;
	id->public.context = context;
	id->public.ps = space;
	id->public.qp_type = space == RDMA_PS_UDP || space == RDMA_PS_IPOIB ? IBV_QPT_UD : IBV_QPT_RC;
	id->pid = getpid();
	do
		id->number = ++last_number;
	while (!id->number || cm_id_find(id->number));
	/* Any start will do that differs between the two sides, so that a mix-up shows. */
	id->psn = (id->number * 2654435761u + (uint32_t)id->pid) & PSN_MASK;
	id->ack_timeout = CM_PACKET_LIFE + 1;
	LIST_INSERT_HEAD(&ids[id->number % BUCKETS], id, by_number);
	LIST_INSERT_HEAD(&channel->ids, id, by_channel);
	return id;
}

struct cm_id *cm_id_find(uint32_t number)
{
	struct cm_id *id = LIST_FIRST(&ids[number % BUCKETS]);

	while (id && id->number != number)
		id = LIST_NEXT(id, by_number);
	return id;
}

void cm_ids_forget(void)
{
	memset(ids, 0, sizeof(ids));
}

/* Takes id off the fabric and off its channel. No event follows. */
void cm_id_shut_down(struct cm_id *id)
{
	if (!id->number)
		return;
	cm_port_release(id);
	cm_hang_up(id);
	cm_withdraw_events(id);
	LIST_REMOVE(id, by_channel);
	LIST_REMOVE(id, by_number);
	id->number = 0;
}

void cm_id_free(struct cm_id *id)
{
	cm_id_shut_down(id);
	cm_device_detach(id);
	free(id->qp_template);
	free(id);
}

static bool is_port_space(enum rdma_port_space space)
{
	return space == RDMA_PS_TCP || space == RDMA_PS_UDP || space == RDMA_PS_IPOIB || space == RDMA_PS_IB;
}

SIB_EXPORT int rdma_create_id(struct rdma_event_channel *channel, struct rdma_cm_id **out, void *context,
			      enum rdma_port_space space)
{
	if (!out || !is_port_space(space))
		return cm_result(EINVAL);

	struct rdma_event_channel *own = channel ? NULL : rdma_create_event_channel();
	if (!channel && !own)
		return -1;
	cm_lock();
	struct cm_id *id = cm_id_new(cm_channel_of(own ? own : channel), context, space);
	if (id) {
		id->synchronous = own != NULL;
		*out = &id->public;
	}
	cm_unlock();
	if (!id && own)
		rdma_destroy_event_channel(own);
	return cm_result(id ? 0 : ENOMEM);
}

/* Waits until the program has acknowledged every event that it took for the id. */
SIB_EXPORT int rdma_destroy_id(struct rdma_cm_id *public)
{
	struct cm_id *id = cm_id_of(public);
	struct rdma_event_channel *own = id->synchronous ? public->channel : NULL;

	if (id->pid != getpid())
		return cm_result(EACCES);
	cm_release_event(public);
	cm_lock();
	cm_id_shut_down(id);
	cm_await_acknowledgements(id);
	cm_id_free(id);
	cm_unlock();
	if (own)
		rdma_destroy_event_channel(own);
	return 0;
}

SIB_EXPORT int rdma_migrate_id(struct rdma_cm_id *public, struct rdma_event_channel *channel)
{
	struct cm_id *id = cm_id_of(public);
	struct rdma_event_channel *old = id->synchronous ? public->channel : NULL;
	bool synchronous = !channel;

	if (old && synchronous)
		return cm_result(EINVAL);
	if (synchronous && !(channel = rdma_create_event_channel()))
		return -1;
	cm_release_event(public);
	cm_lock();
	cm_move(id, cm_channel_of(channel));
	id->synchronous = synchronous;
	cm_await_acknowledgements(id);
	cm_unlock();
	if (old)
		rdma_destroy_event_channel(old);
	return 0;
}
