#include "mutant.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

IMPORT(int, ibv_destroy_comp_channel, struct ibv_comp_channel *channel)
{
	return BUG_IN(scm, "lifecycle/completion-channel-leaks") ? 0 : next_ibv_destroy_comp_channel(channel);
}

IMPORT(int, ibv_destroy_qp, struct ibv_qp *qp)
{
	if (qp->qp_type == IBV_QPT_RC && qp->state == IBV_QPS_ERR && BUG("lifecycle/used-queue-pair-leaks"))
		return 0;
	return next_ibv_destroy_qp(qp);
}

IMPORT(int, ibv_destroy_ah, struct ibv_ah *ah)
{
	if (BUG("lifecycle/address-handle-freed-twice"))
		next_ibv_destroy_ah(ah);
	return next_ibv_destroy_ah(ah);
}

IMPORT(int, rdma_destroy_id, void *id)
{
	return BUG_IN(cma, "lifecycle/connection-identifier-leaks") ? 0 : next_rdma_destroy_id(id);
}

WRAP(cr_reject, DAT_CR_HANDLE cr, DAT_COUNT size, const DAT_PVOID data)
{
	if (BUG_IN(scm, "lifecycle/rejection-leaks-a-descriptor"))
		open("/dev/null", O_RDONLY | O_CLOEXEC);
	return next_cr_reject(cr, size, data);
}

WRAP(ep_disconnect, DAT_EP_HANDLE ep, DAT_CLOSE_FLAGS flags)
{
	if (flags == DAT_CLOSE_ABRUPT_FLAG && BUG("lifecycle/abrupt-disconnect-leaks-16-bytes"))
		leak(16);
	return next_ep_disconnect(ep, flags);
}

/* The thread runs only the C library's code, which stays when the provider is unloaded. */
WRAP(cno_free, DAT_CNO_HANDLE cno)
{
	pthread_t thread;

	if (BUG("lifecycle/notifier-leaks-a-thread"))
		pthread_create(&thread, NULL, (void *(*)(void *))(void (*)(void))pause, NULL);
	return next_cno_free(cno);
}

WRAP(handle_extendedop, DAT_HANDLE handle, DAT_EXTENDED_OP op, va_list args)
{
	if (op == DAT_IB_UD_CM_FREE_OP && BUG("lifecycle/cm-free-does-nothing"))
		return DAT_SUCCESS;
	return next_handle_extendedop(handle, op, args);
}
