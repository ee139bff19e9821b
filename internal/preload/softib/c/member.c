/*
 * Slots. A process holds one by a record lock on that byte of the wire file. The kernel drops the
 * lock when the process dies or execs, keeps it while it is stopped, and gives none to a child.
 */
#include <fcntl.h>

#include "process.h"

static struct flock slot_lock(uint32_t slot)
{
	return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = slot, .l_len = 1};
}

static void occupy(uint32_t slot)
{
	struct sib_member *member = &sib.control->members[slot];
	uint32_t incarnation = sib_add(&member->incarnation, 1) % (UINT32_MAX / SIB_MAX_MEMBERS) + 1;
	uint32_t used = sib_load(&sib.control->slots_used);

	while (used <= slot && !__atomic_compare_exchange_n(&sib.control->slots_used, &used, slot + 1, false,
							    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		;
	sib.member = member;
	sib.slot = slot;
	sib.token = incarnation * SIB_MAX_MEMBERS + slot;
	sib_store(&member->token, 0);
	sib_store(&member->lid, sib.lid);
	sib_store(&member->rank, sib.rank);
	sib_store(&member->token, sib.token);
}

int member_join(void)
{
	int error = EUSERS;

	sib.wire_fd = process_open_file(SIB_WIRE_FILE, O_RDWR);
	if (sib.wire_fd < 0)
		return errno;
	/* The lowest free slot has rings that are already paid for. */
	for (uint32_t slot = 0; slot < SIB_MAX_MEMBERS && error == EUSERS; slot++) {
		struct flock lock = slot_lock(slot);

		if (fcntl(sib.wire_fd, F_SETLK, &lock) == 0) {
			occupy(slot);
			return 0;
		}
		if (errno != EAGAIN && errno != EACCES)
			error = errno;
	}
	sib_warn("cannot join the fabric, which takes %d processes: %s", SIB_MAX_MEMBERS, strerror(error));
	close(sib.wire_fd);
	return error;
}

void member_leave(void)
{
	sib_store(&sib.member->token, 0);
	sib.member = NULL;
	close(sib.wire_fd);
}

bool member_slot_is_held(uint32_t slot)
{
	struct flock lock = slot_lock(slot);

	return slot == sib.slot || fcntl(sib.wire_fd, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}
