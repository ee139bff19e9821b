/* The QP, shared receive queue and completion queues that an id can own. */
#include "cm.h"

#include <rdma/rdma_verbs.h>
#include <signal.h>

static void destroy_cq(struct ibv_cq **cq, struct ibv_comp_channel **channel)
{
	if (*cq)
		cm_verbs.destroy_cq(*cq);
	if (*channel)
		cm_verbs.destroy_comp_channel(*channel);
	*cq = NULL;
	*channel = NULL;
}

static void destroy_cqs(struct rdma_cm_id *id)
{
	destroy_cq(&id->recv_cq, &id->recv_cq_channel);
	destroy_cq(&id->send_cq, &id->send_cq_channel);
}

/* Surviving would pass a program that crashes on every real device. */
static void crash_on_null(const char *function, const char *missing)
{
	sib_warn("%s: the id has no %s, and librdmacm follows the null pointer", function, missing);
	raise(SIGSEGV);
}

static int last_error(void)
{
	return errno ? errno : ENOMEM;
}

/* Gives the id a CQ of its own, if the program names none for a queue that it wants. */
static int supply_cq(struct rdma_cm_id *id, uint32_t depth, struct ibv_cq **wanted, struct ibv_cq **own,
		     struct ibv_comp_channel **channel)
{
	if (*wanted)
		return *own && *own != *wanted ? EINVAL : 0;
	if (!*own && depth) {
		*channel = cm_verbs.create_comp_channel(id->verbs);
		*own = *channel ? cm_verbs.create_cq(id->verbs, (int)depth, id, *channel, 0) : NULL;
		if (!*own)
			return last_error();
	}
	*wanted = *own;
	return 0;
}

static int create_qp(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	int error = supply_cq(id, attr->cap.max_recv_wr, &attr->recv_cq, &id->recv_cq, &id->recv_cq_channel);

	if (!error)
		error = supply_cq(id, attr->cap.max_send_wr, &attr->send_cq, &id->send_cq,
				  &id->send_cq_channel);
	if (error)
		return error;
	if (!attr->srq)
		attr->srq = id->srq;

	struct ibv_qp *qp = attr->comp_mask == IBV_QP_INIT_ATTR_PD
				    ? cm_verbs.create_qp(attr->pd, (struct ibv_qp_init_attr *)attr)
				    : ibv_create_qp_ex(id->verbs, attr);
	if (!qp)
		return last_error();
	cm_lock();
	error = cm_qp_prepare(cm_id_of(id), qp);
	if (!error) {
		id->pd = qp->pd;
		id->qp = qp;
	}
	cm_unlock();
	if (error)
		cm_verbs.destroy_qp(qp);
	return error;
}

static int add_qp(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd)
		attr->pd = id->pd;
	attr->comp_mask |= IBV_QP_INIT_ATTR_PD;
	if (id->qp || !attr->pd || attr->pd->context != id->verbs)
		return cm_result(EINVAL);

	int error = create_qp(id, attr);
	if (error)
		destroy_cqs(id);
	return cm_result(error);
}

SIB_EXPORT int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	return add_qp(id, attr);
}

SIB_EXPORT int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex extended = {0};

	/* The plain attributes are the first fields of the extended ones. */
	memcpy(&extended, attr, sizeof(*attr));
	extended.comp_mask = IBV_QP_INIT_ATTR_PD;
	extended.pd = pd;

	int result = add_qp(id, &extended);
	memcpy(attr, &extended, sizeof(*attr));
	return result;
}

SIB_EXPORT void rdma_destroy_qp(struct rdma_cm_id *id)
{
	cm_lock();
	struct ibv_qp *qp = id->qp;
	id->qp = NULL;
	cm_unlock();
	if (!qp)
		crash_on_null("rdma_destroy_qp", "QP");
	cm_verbs.destroy_qp(qp);
	destroy_cqs(id);
}

SIB_EXPORT int rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	if (id->qp_type == IBV_QPT_XRC_RECV)
		return cm_result(EOPNOTSUPP);
	if (!id->verbs || id->srq)
		return cm_result(EINVAL);
	id->srq = cm_verbs.create_srq(pd ? pd : id->pd, attr);
	return id->srq ? 0 : -1;
}

SIB_EXPORT int rdma_create_srq_ex(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
	if (!id->verbs || id->srq || !(attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE))
		return cm_result(EINVAL);
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !attr->pd)
		attr->pd = id->pd;
	attr->comp_mask |= IBV_SRQ_INIT_ATTR_PD;
	id->srq = ibv_create_srq_ex(id->verbs, attr);
	return id->srq ? 0 : -1;
}

SIB_EXPORT void rdma_destroy_srq(struct rdma_cm_id *id)
{
	if (!id->srq)
		crash_on_null("rdma_destroy_srq", "shared receive queue");
	cm_verbs.destroy_srq(id->srq);
	id->srq = NULL;
}
