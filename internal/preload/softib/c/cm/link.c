/*
 * Sockets between processes. Each process listens on one, named after its pid. An id costs no
 * descriptor, as with the kernel, and sending never blocks, so a stopped peer holds nobody up.
 */
#include "cm.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/un.h>

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

struct cm_outgoing {
	struct cm_message message;
	size_t sent;
	STAILQ_ENTRY(cm_outgoing) next;
};

static LIST_HEAD(, cm_link) links;
static int folder_fd = -1, listen_fd = -1;

/* The path goes through the folder's descriptor because sun_path is too short for some folders. */
static struct sockaddr_un socket_of(pid_t pid)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/thread-self/fd/%d/cm-%d", folder_fd, pid);
	return address;
}

int cm_links_open(const char *folder)
{
	folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (folder_fd < 0)
		return errno;
	listen_fd = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);
	if (listen_fd < 0)
		return errno;

	struct sockaddr_un address = socket_of(getpid());
	unlink(address.sun_path);
	if (bind(listen_fd, (struct sockaddr *)&address, sizeof(address)) || listen(listen_fd, SOMAXCONN))
		return errno;
	/* By edge, so that a process with no descriptor to spare does not spin. */
	return cm_watch(listen_fd, EPOLL_CTL_ADD, EPOLLIN | EPOLLET);
}

static struct cm_link *link_new(int fd, pid_t dialled)
{
	struct cm_link *link = calloc(1, sizeof(*link));

	if (!link || cm_watch(fd, EPOLL_CTL_ADD, EPOLLIN)) {
		free(link);
		close(fd);
		return NULL;
	}
	link->fd = fd;
	link->dialled = dialled;
	STAILQ_INIT(&link->backlog);
	LIST_INSERT_HEAD(&links, link, all);
	return link;
}

static void drop_first_outgoing(struct cm_link *link)
{
	struct cm_outgoing *first = STAILQ_FIRST(&link->backlog);

	STAILQ_REMOVE_HEAD(&link->backlog, next);
	free(first);
}

static void link_free(struct cm_link *link)
{
	while (!STAILQ_EMPTY(&link->backlog))
		drop_first_outgoing(link);
	LIST_REMOVE(link, all);
	cm_watch(link->fd, EPOLL_CTL_DEL, 0);
	close(link->fd);
	free(link);
}

void cm_links_close(bool inherited)
{
	while (!LIST_EMPTY(&links))
		link_free(LIST_FIRST(&links));
	if (!inherited && listen_fd >= 0) {
		struct sockaddr_un address = socket_of(getpid());

		unlink(address.sun_path);
	}
	close(listen_fd);
	close(folder_fd);
	listen_fd = folder_fd = -1;
}

/* Sends what the socket has room for. What a dead peer cannot take is dropped: reading finds it dead. */
static void flush(struct cm_link *link)
{
	struct cm_outgoing *out;

	while ((out = STAILQ_FIRST(&link->backlog))) {
		ssize_t count = send(link->fd, (char *)&out->message + out->sent,
				     sizeof(out->message) - out->sent, MSG_NOSIGNAL);

		if (count < 0 && errno == EAGAIN)
			break;
		if (count < 0)
			shutdown(link->fd, SHUT_WR);
		if (count < 0 || (out->sent += (size_t)count) == sizeof(out->message))
			drop_first_outgoing(link);
	}
	if (link->congested != (out != NULL)) {
		link->congested = out != NULL;
		cm_watch(link->fd, EPOLL_CTL_MOD, link->congested ? EPOLLIN | EPOLLOUT : EPOLLIN);
	}
}

void cm_link_send(struct cm_link *link, const struct cm_message *message)
{
	struct cm_outgoing *out = calloc(1, sizeof(*out));

	if (!out) {
		shutdown(link->fd, SHUT_RDWR); /* A lost message would hang the peer; a lost link does not. */
		return;
	}
	out->message = *message;
	out->message.rank = sib_rank();
	STAILQ_INSERT_TAIL(&link->backlog, out, next);
	flush(link);
}

static bool is_hung_up(const struct cm_link *link)
{
	struct pollfd probe = {.fd = link->fd, .events = POLLRDHUP};

	return poll(&probe, 1, 0) > 0;
}

void cm_link_join(struct cm_id *id, struct cm_link *link)
{
	id->link = link;
	LIST_INSERT_HEAD(&link->ids, id, by_link);
}

/* Puts id on a link to peer. ECONNREFUSED means that the peer has gone. */
int cm_link_dial(struct cm_id *id, pid_t peer)
{
	struct cm_link *link = LIST_FIRST(&links);

	while (link && (link->dialled != peer || is_hung_up(link)))
		link = LIST_NEXT(link, all);
	if (!link) {
		struct sockaddr_un address = socket_of(peer);
		int fd = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);

		if (fd < 0)
			return errno;
		if (connect(fd, (struct sockaddr *)&address, sizeof(address))) {
			int error = errno == ENOENT ? ECONNREFUSED : errno;

			close(fd);
			return error;
		}
		link = link_new(fd, peer);
		if (!link)
			return ENOMEM;
	}
	cm_link_join(id, link);
	return 0;
}

static bool is_spent(const struct cm_link *link)
{
	return link->dialled && LIST_EMPTY(&link->ids) && STAILQ_EMPTY(&link->backlog);
}

void cm_link_leave(struct cm_id *id)
{
	struct cm_link *link = id->link;

	if (!link)
		return;
	LIST_REMOVE(id, by_link);
	id->link = NULL;
	/* Only the thread frees a link, since it may be reading this one. The shutdown wakes it. */
	if (is_spent(link))
		shutdown(link->fd, SHUT_RDWR);
}

/* Handles every message that has arrived. Returns false at the end of the stream. */
static bool drain(struct cm_link *link)
{
	for (;;) {
		ssize_t count = recv(link->fd, (char *)&link->incoming + link->received,
				     sizeof(link->incoming) - link->received, 0);

		if (count <= 0)
			return count < 0 && errno == EAGAIN;
		link->received += (size_t)count;
		if (link->received == sizeof(link->incoming)) {
			link->received = 0;
			cm_receive(link, &link->incoming);
		}
	}
}

static void serve_link(struct cm_link *link)
{
	flush(link);
	if (drain(link) && !is_spent(link))
		return;
	while (!LIST_EMPTY(&link->ids)) {
		struct cm_id *id = LIST_FIRST(&link->ids);

		cm_link_leave(id);
		cm_peer_gone(id);
	}
	link_free(link);
}

void cm_links_serve(int fd)
{
	if (fd == listen_fd) {
		while ((fd = accept4(listen_fd, NULL, NULL, SOCKET_FLAGS)) >= 0)
			link_new(fd, 0);
		return;
	}

	struct cm_link *link = LIST_FIRST(&links);
	while (link && link->fd != fd)
		link = LIST_NEXT(link, all);
	if (link)
		serve_link(link);
}
