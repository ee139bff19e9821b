/*
 * Who owns which port. A bound address is a record lock on one empty file, so the kernel settles
 * conflicts between processes, names the owner, and frees the ports of a process that dies.
 *
 * Each port has a window of offsets: one for every IPv4 address, then as many for IPv6 addresses.
 * An address locks its own offset, and a wildcard those of its family. A listener also locks the
 * offset that equals its port number, for programs that wait until a server is up.
 */
#include "cm.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

enum {
	FIRST_UNPRIVILEGED = 1024,
	FIRST_EPHEMERAL = 32768,
	EPHEMERAL_PORTS = 28232,
	BUCKETS = 4096,
};

#define FAMILY_SPAN (INT64_C(1) << 32)

struct range {
	int64_t start, length;
};

static int table_fd = -1;
static unsigned next_ephemeral;

/* Record locks never conflict within a process, so its own ids are listed here. */
static LIST_HEAD(bucket, cm_id) holders[BUCKETS];

static struct bucket *bucket_of(const struct sockaddr *address)
{
	return &holders[ntohs(cm_address_port(address)) % BUCKETS];
}

static uint32_t fold(const struct in6_addr *address)
{
	uint32_t hash = 0;

	for (size_t i = 0; i < sizeof(address->s6_addr); i++)
		hash = hash * 257 + address->s6_addr[i];
	return hash;
}

static struct range range_of(enum rdma_port_space space, const struct sockaddr *address, bool family_only)
{
	const union cm_address *ip = (const union cm_address *)address;
	int64_t window = ((int64_t)space << 16 | ntohs(cm_address_port(address))) * 2 * FAMILY_SPAN;
	bool v6 = address->sa_family == AF_INET6;
	int64_t family = window + (v6 ? FAMILY_SPAN : 0);

	if (!cm_address_is_any(address))
		return (struct range){family + (v6 ? fold(&ip->v6.sin6_addr) : ip->v4.sin_addr.s_addr), 1};
	if (v6 && !family_only)
		return (struct range){window, 2 * FAMILY_SPAN};
	return (struct range){family, FAMILY_SPAN};
}

static struct range held_by(const struct cm_id *id)
{
	return range_of(id->public.ps, &id->bound.any, id->family_only);
}

static bool overlap(struct range a, struct range b)
{
	return a.start < b.start + b.length && b.start < a.start + a.length;
}

static struct flock lock_of(struct range range, short type)
{
	return (struct flock){
		.l_type = type, .l_whence = SEEK_SET, .l_start = range.start, .l_len = range.length};
}

static int set_lock(struct range range, short type)
{
	struct flock lock = lock_of(range, type);

	if (!fcntl(table_fd, F_SETLK, &lock))
		return 0;
	return errno == EAGAIN || errno == EACCES ? EADDRINUSE : errno;
}

/* The kernel reports a clash with a wildcard differently from one between equal addresses. */
static int clash(struct range wanted, int64_t length_held)
{
	return wanted.length > 1 || length_held >= FAMILY_SPAN ? EADDRNOTAVAIL : EADDRINUSE;
}

/* Locks id->bound, which it may share with other ids only if they all allow reuse. */
static int claim(struct cm_id *id, bool shared)
{
	struct range range = held_by(id);

	for (struct cm_id *other = LIST_FIRST(bucket_of(&id->bound.any)); other;
	     other = LIST_NEXT(other, by_port))
		if (other != id && overlap(range, held_by(other)) && !(shared && other->reuse_address))
			return clash(range, held_by(other).length);

	struct flock holder = lock_of(range, shared ? F_RDLCK : F_WRLCK);
	int error = set_lock(range, holder.l_type);
	if (error == EADDRINUSE && !fcntl(table_fd, F_GETLK, &holder))
		return clash(range, holder.l_len);
	return error;
}

static int claim_ephemeral(struct cm_id *id)
{
	for (int tries = 0; tries < EPHEMERAL_PORTS; tries++) {
		cm_address_set_port(&id->bound.any,
				    htons(FIRST_EPHEMERAL + next_ephemeral++ % EPHEMERAL_PORTS));

		int error = claim(id, false);
		if (error != EADDRINUSE && error != EADDRNOTAVAIL)
			return error;
	}
	return EADDRNOTAVAIL;
}

/* Takes the port of id->bound, or fills in a free one. */
int cm_port_bind(struct cm_id *id)
{
	unsigned port = ntohs(cm_address_port(&id->bound.any));

	if (port && port < FIRST_UNPRIVILEGED && geteuid() != 0)
		return EACCES;

	int error = port ? claim(id, id->reuse_address) : claim_ephemeral(id);
	if (error)
		return error;
	id->holds_port = true;
	LIST_INSERT_HEAD(bucket_of(&id->bound.any), id, by_port);
	return 0;
}

static void show_listening(const struct cm_id *id, short type)
{
	set_lock((struct range){ntohs(cm_address_port(&id->bound.any)), 1}, type);
}

/* A listener shares its port with nobody. */
int cm_port_listen(struct cm_id *id)
{
	int error = claim(id, false);

	if (error)
		return error;
	id->reuse_address = false;
	id->state = CM_LISTENING;
	show_listening(id, F_RDLCK);
	return 0;
}

void cm_port_release(struct cm_id *id)
{
	if (!id->holds_port)
		return;
	id->holds_port = false;
	LIST_REMOVE(id, by_port);

	struct range range = held_by(id);
	set_lock(range, F_UNLCK);
	if (id->state == CM_LISTENING)
		show_listening(id, F_UNLCK);
	/* A process has one lock on an offset, however many of its ids need it. */
	for (struct cm_id *other = LIST_FIRST(bucket_of(&id->bound.any)); other;
	     other = LIST_NEXT(other, by_port)) {
		if (overlap(range, held_by(other)))
			set_lock(held_by(other), F_RDLCK);
		if (other->state == CM_LISTENING)
			show_listening(other, F_RDLCK);
	}
}

/* Returns the id of this process that listens on address, if any. */
struct cm_id *cm_port_listener(enum rdma_port_space space, const struct sockaddr *address)
{
	struct range range = range_of(space, address, true);

	for (struct cm_id *id = LIST_FIRST(bucket_of(address)); id; id = LIST_NEXT(id, by_port))
		if (id->state == CM_LISTENING && overlap(range, held_by(id)))
			return id;
	return NULL;
}

/* Returns the process that may be listening on address, or 0. */
pid_t cm_port_owner(enum rdma_port_space space, const struct sockaddr *address)
{
	struct flock lock = lock_of(range_of(space, address, true), F_RDLCK);

	if (cm_port_listener(space, address))
		return getpid();
	if (fcntl(table_fd, F_GETLK, &lock) || lock.l_type == F_UNLCK)
		return 0;
	return lock.l_pid;
}

int cm_ports_open(const char *folder)
{
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s/cm-ports", folder) >= (int)sizeof(path))
		return ENAMETOOLONG;
	/* Processes start far apart, so that they seldom try each other's ports. */
	next_ephemeral = (unsigned)getpid() * 7919;
	table_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	return table_fd < 0 ? errno : 0;
}

void cm_ports_close(void)
{
	close(table_fd);
	table_fd = -1;
	memset(holders, 0, sizeof(holders));
}
