/* Preloaded into both ends of a TCP connection, this holds each close until the other end closes too. */
#include <dlfcn.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

int close(int fd)
{
	int protocol = 0;
	char rest;

	getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){sizeof(protocol)});
	if (protocol == IPPROTO_TCP && shutdown(fd, SHUT_WR) == 0)
		while (read(fd, &rest, 1) > 0)
			;
	return ((__typeof__(close) *)dlsym(RTLD_NEXT, "close"))(fd);
}
