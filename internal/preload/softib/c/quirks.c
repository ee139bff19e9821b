/* The quirks, and asynchronous events that nothing on this fabric would cause. */
#include "objects.h"
#include "quirks.h"

struct sib_quirks sib_quirks;

static void raise_on_qp(struct context *context, enum ibv_event_type type)
{
	list_each(node, &context->objects[KIND_QP]) {
		struct qp *qp = container_of(node, struct qp, object.node);

		if (qp->verbs.qp_base.qp_type != IBV_QPT_RC)
			continue;
		raise_event(&qp->object, type);
		if (type != IBV_EVENT_COMM_EST)
			qp_fail(qp);
		return;
	}
}

static void raise_everywhere(int type)
{
	sib_lock();
	list_each(node, &sib.contexts) {
		struct context *context = container_of(node, struct context, object.node);

		if (type >= IBV_EVENT_QP_FATAL && type <= IBV_EVENT_COMM_EST)
			raise_on_qp(context, type);
		else
			raise_port_event(context, type);
	}
	sib_unlock();
}

SIB_EXPORT const struct sib_quirk_control softib_quirk_control = {&sib_quirks, raise_everywhere};
