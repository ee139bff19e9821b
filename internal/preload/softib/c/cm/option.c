/* Options, and the parts of librdmacm that the software fabric does not have. */
#include "cm.h"

#include <rdma/rsocket.h>

static int set_flag(bool *flag, bool allowed, const void *value, size_t size)
{
	int wanted;

	if (size != sizeof(wanted) || !allowed)
		return EINVAL;
	memcpy(&wanted, value, size);
	*flag = wanted != 0;
	return 0;
}

static int set_byte(uint8_t *byte, bool allowed, const void *value, size_t size)
{
	if (size != sizeof(*byte) || !allowed)
		return EINVAL;
	memcpy(byte, value, size);
	return 0;
}

static int set_option(struct cm_id *id, int name, const void *value, size_t size)
{
	switch (name) {
	case RDMA_OPTION_ID_TOS:
		return set_byte(&id->type_of_service, true, value, size);
	case 3: /* RDMA_OPTION_ID_ACK_TIMEOUT, which older headers lack */
		return set_byte(&id->ack_timeout, !cm_is_datagram(id), value, size);
	case RDMA_OPTION_ID_REUSEADDR:
		return set_flag(&id->reuse_address, id->state == CM_IDLE, value, size);
	case RDMA_OPTION_ID_AFONLY:
		return set_flag(&id->family_only, id->state == CM_IDLE, value, size);
	default:
		return ENOSYS;
	}
}

SIB_EXPORT int rdma_set_option(struct rdma_cm_id *id, int level, int name, void *value, size_t size)
{
	if (level != RDMA_OPTION_ID)
		return cm_result(ENOSYS);
	if (!value)
		return cm_result(EFAULT);
	cm_lock();
	int error = set_option(cm_id_of(id), name, value, size);
	cm_unlock();
	return cm_result(error);
}

/* These must be defined: the real library would take our ids for its own. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

SIB_EXPORT int rdma_join_multicast(struct rdma_cm_id *id, struct sockaddr *group, void *context)
{
	return cm_result(EOPNOTSUPP);
}

SIB_EXPORT int rdma_join_multicast_ex(struct rdma_cm_id *id, struct rdma_cm_join_mc_attr_ex *attr,
				      void *context)
{
	return cm_result(EOPNOTSUPP);
}

SIB_EXPORT int rdma_leave_multicast(struct rdma_cm_id *id, struct sockaddr *group)
{
	return cm_result(EADDRNOTAVAIL);
}

SIB_EXPORT int rdma_set_local_ece(struct rdma_cm_id *id, struct ibv_ece *ece)
{
	return cm_result(EOPNOTSUPP);
}

SIB_EXPORT int rdma_get_remote_ece(struct rdma_cm_id *id, struct ibv_ece *ece)
{
	return cm_result(EOPNOTSUPP);
}

SIB_EXPORT int rsocket(int domain, int type, int protocol)
{
	return cm_result(EOPNOTSUPP);
}
