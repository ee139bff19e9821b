#include "srd.h"

#include <poll.h>
#include <sys/param.h>

/* Drivers return the errno, its negative, or -1 with errno set. */
static int error_of(int result)
{
	return result == -1 && errno ? errno : abs(result);
}

static void spell(struct ibv_send_wr *wr, const struct sender *sender, struct work *work)
{
	wr->wr_id = work->id;
	wr->sg_list = &work->local;
	wr->num_sge = work->local.length != 0;
	wr->opcode = work->opcode;
	wr->send_flags = work->signalled ? IBV_SEND_SIGNALED : 0;
	wr->send_flags |= goes_inline(sender, work) ? IBV_SEND_INLINE : 0;
	wr->imm_data = 0;
	wr->qp_type.xrc.remote_srqn = sender->destination;
	if (sender->ah) {
		wr->wr.ud.ah = sender->ah;
		wr->wr.ud.remote_qpn = sender->destination;
		wr->wr.ud.remote_qkey = sender->qkey;
	} else if (work->opcode == IBV_WR_ATOMIC_CMP_AND_SWP || work->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr->wr.atomic.remote_addr = work->remote_address;
		wr->wr.atomic.rkey = work->remote_key;
		wr->wr.atomic.compare_add = work->compare_add;
		wr->wr.atomic.swap = work->swap;
	} else {
		wr->wr.rdma.remote_addr = work->remote_address;
		wr->wr.rdma.rkey = work->remote_key;
	}
}

static int send_list(const struct sender *sender, struct work *work, int count)
{
	struct ibv_send_wr list[count], *bad;

	for (int i = 0; i < count; i++) {
		spell(&list[i], sender, &work[i]);
		list[i].next = i + 1 < count ? &list[i + 1] : NULL;
	}
	return ibv_post_send(sender->qp, list, &bad);
}

int verbs_go_send(const struct sender *sender, struct work *work, int count)
{
	int result = 0;

	for (int some; count && !result; count -= some, work += some) {
		some = MIN(count, sender->list);
		result = sender->extended ? verbs_go_send_srd(sender, work, some)
					  : send_list(sender, work, some);
	}
	return error_of(result);
}

int verbs_go_receive(struct ibv_qp *qp, struct ibv_srq *srq, struct work *work, int count, int list)
{
	struct ibv_recv_wr wrs[list], *bad;
	int result = 0;

	for (int some; count && !result; count -= some, work += some) {
		some = MIN(count, list);
		for (int i = 0; i < some; i++)
			wrs[i] = (struct ibv_recv_wr){.wr_id = work[i].id,
						      .next = i + 1 < some ? &wrs[i + 1] : NULL,
						      .sg_list = &work[i].local,
						      .num_sge = 1};
		result = srq ? ibv_post_srq_recv(srq, wrs, &bad) : ibv_post_recv(qp, wrs, &bad);
	}
	return error_of(result);
}

int verbs_go_poll(struct ibv_cq *cq, struct completion *completions, int room)
{
	struct ibv_wc wc[VERBS_BATCH];
	int count = ibv_poll_cq(cq, MIN(room, VERBS_BATCH), wc);

	for (int i = 0; i < count; i++)
		completions[i] = (struct completion){wc[i].wr_id, wc[i].status, wc[i].byte_len, wc[i].qp_num};
	return count < 0 ? -EIO : count;
}

/* An event may be one that an earlier call asked for and did not need, so none promises a completion. */
int verbs_go_wait(struct ibv_cq *cq, struct completion *completions, int room, int ms)
{
	struct pollfd channel = {.fd = cq->channel->fd, .events = POLLIN};
	struct ibv_cq *notified;
	void *context;
	int result = ibv_req_notify_cq(cq, 0);

	if (result)
		return -error_of(result);
	if ((result = verbs_go_poll(cq, completions, room)))
		return result;
	if (poll(&channel, 1, ms) <= 0)
		return 0;
	if (go_ibv_get_cq_event(cq->channel, &notified, &context))
		return errno == EINTR || errno == EAGAIN ? 0 : -error_of(-1);
	go_ibv_ack_cq_events(notified, 1);
	return verbs_go_poll(cq, completions, room);
}

int verbs_go_answer(const struct sender *sender, struct work *work, struct ibv_cq *first, struct ibv_cq *last,
		    struct completion *completions, int tries, uint64_t bound)
{
	int taken = 0;

	for (int count = first ? 2 : 1; taken < count; taken++) {
		struct completion *next = &completions[taken];
		int got;

		while (!(got = verbs_go_poll(taken + 1 < count ? first : last, next, 1)))
			if (--tries <= 0)
				return taken;
		if (got < 0)
			return got;
		if (next->status != IBV_WC_SUCCESS || next->id >= bound)
			return taken + 1;
	}
	int error = verbs_go_send(sender, work, 1);

	return error ? -error : taken;
}
