#include "transfer.h"

/* The dat_ib_post_* macros name the function directly. */
#define dat_extension_op DAT.extension_op

DAT_RETURN dapl_go_post(handle ep, struct work *work, DAT_COUNT segments, DAT_LMR_TRIPLET *iov)
{
	DAT_DTO_COOKIE cookie = COOKIE(work->cookie);
	DAT_RMR_TRIPLET *remote = &work->remote;
	DAT_COMPLETION_FLAGS flags = work->flags;

	switch (work->operation) {
	case DAT_DTO_SEND:
		return DAT.ep_post_send(H(ep), segments, iov, cookie, flags);
	case DAT_DTO_RECEIVE:
		return DAT.ep_post_recv(H(ep), segments, iov, cookie, flags);
	case DAT_DTO_RDMA_WRITE:
		return DAT.ep_post_rdma_write(H(ep), segments, iov, cookie, remote, flags);
	case DAT_DTO_RDMA_READ:
		return DAT.ep_post_rdma_read(H(ep), segments, iov, cookie, remote, flags);
	case DAT_IB_DTO_RDMA_WRITE_IMMED:
		return dat_ib_post_rdma_write_immed(ep, segments, iov, cookie, remote, work->immediate,
						    flags);
	case DAT_IB_DTO_FETCH_ADD:
		return dat_ib_post_fetch_and_add(ep, work->operand, iov, cookie, remote, flags);
	case DAT_IB_DTO_CMP_SWAP:
		return dat_ib_post_cmp_and_swap(ep, work->compare, work->operand, iov, cookie, remote, flags);
	case DAT_IB_DTO_SEND_UD:
		return dat_ib_post_send_ud(ep, segments, iov, work->ah, cookie, flags);
	default:
		return DAT_CLASS_ERROR | DAT_INVALID_PARAMETER;
	}
}

struct progress dapl_go_post_batch(handle ep, struct work *work, int count)
{
	struct progress progress = {0, DAT_SUCCESS};

	for (; progress.done < count; progress.done++, work++) {
		progress.code = dapl_go_post(ep, work, work->local.segment_length != 0, &work->local);
		if (progress.code != DAT_SUCCESS)
			break;
	}
	return progress;
}

struct progress dapl_go_poll_batch(handle evd, struct completion *completion, int room)
{
	struct progress progress = {0, DAT_SUCCESS};
	DAT_IB_EXTENSION_EVENT_DATA extension;
	DAT_EVENT event;

	for (; progress.done < room; progress.done++, completion++) {
		progress.code = DAT.evd_dequeue(H(evd), &event);
		if (progress.code != DAT_SUCCESS)
			break;
		*completion = (struct completion){.number = event.event_number};
		if (completion->number == DAT_IB_DTO_EVENT) {
			memcpy(&extension, event.event_extension_data, sizeof(extension));
			completion->immediate = extension.val.immed.data;
		} else if (completion->number != DAT_DTO_COMPLETION_EVENT) {
			continue;
		}
		memcpy(completion->dto, &event.event_data, sizeof(completion->dto));
	}
	return progress;
}

static bool is_awaited(const struct completion *completion, uint64_t bound)
{
	DAT_DTO_COMPLETION_EVENT_DATA dto;

	memcpy(&dto, completion->dto, sizeof(dto));
	return (completion->number == DAT_DTO_COMPLETION_EVENT || completion->number == DAT_IB_DTO_EVENT) &&
	       dto.status == DAT_DTO_SUCCESS && dto.user_cookie.as_64 < bound;
}

struct answer dapl_go_answer(handle ep, struct work *work, const handle *evds, struct completion *completions,
			     int count, int tries, uint64_t bound)
{
	struct answer answer = {0};

	while (answer.taken < count) {
		struct progress poll = dapl_go_poll_batch(evds[answer.taken], &completions[answer.taken], 1);

		if (poll.done && !is_awaited(&completions[answer.taken++], bound))
			return answer;
		if (!poll.done && (DAT_GET_TYPE(poll.code) != DAT_QUEUE_EMPTY || --tries <= 0))
			return (struct answer){.taken = answer.taken, .code = poll.code};
	}
	return (struct answer){.taken = count, .posted = true, .code = dapl_go_post_batch(ep, work, 1).code};
}
