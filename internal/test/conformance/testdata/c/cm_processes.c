/* The connection manager between processes, one of which is killed or stopped. */
#include "cmrig.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
	UNUSED_QP_NUMBERS = 0xf00000,
	CROWD = 600, /* more requests than a socket buffers */
};

static pid_t server_pid;

static void serve(int report_fd, bool accepts)
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP);
	in_port_t port = rdma_get_src_port(listener);

	MUST(write(report_fd, &port, sizeof(port)) == sizeof(port));

	struct rdma_cm_id *id = expect(listener, RDMA_CM_EVENT_CONNECT_REQUEST);
	if (accepts) {
		give_qp(id);
		MUST(!rdma_accept(id, NULL));
		expect(id, RDMA_CM_EVENT_ESTABLISHED);
	}
	MUST(write(report_fd, &port, sizeof(port)) == sizeof(port));
	pause();
}

/* Connects to a server in another process, and returns once that has dealt with the request. */
static struct rdma_cm_id *connect_to_child(bool accepts)
{
	int reports[2];
	in_port_t port;

	MUST(!pipe(reports) && (server_pid = fork()) >= 0);
	if (server_pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		serve(reports[1], accepts);
	}
	close(reports[1]);
	MUST(read(reports[0], &port, sizeof(port)) == sizeof(port));

	struct rdma_cm_id *id = routed_id(RDMA_PS_TCP, port);
	give_qp(id);
	MUST(!rdma_connect(id, with_data(0)));
	if (accepts)
		expect(id, RDMA_CM_EVENT_ESTABLISHED);
	MUST(read(reports[0], &port, sizeof(port)) == sizeof(port));
	return id;
}

static void signal_server(int signal)
{
	MUST(!kill(server_pid, signal) && waitpid(server_pid, NULL, WUNTRACED) == server_pid);
}

SCENARIO(cm_server_killed)
{
	struct rdma_cm_id *id = connect_to_child(true), *heir = new_id(RDMA_PS_TCP);

	note_call("bind its port before", rdma_bind_addr(heir, local_address(rdma_get_dst_port(id))));
	signal_server(SIGKILL);
	note_event("client", id);
	note_call("bind its port after", rdma_bind_addr(heir, local_address(rdma_get_dst_port(id))));
}

SCENARIO(cm_server_killed_before_accepting)
{
	struct rdma_cm_id *id = connect_to_child(false);

	signal_server(SIGKILL);
	note_event("client", id);
}

SCENARIO(cm_server_stopped)
{
	struct rdma_cm_id *id = connect_to_child(true);
	struct rdma_conn_param *param = with_data(0);
	int sent = 0;

	signal_server(SIGSTOP);
	for (int i = 0; i < CROWD; i++) {
		struct rdma_cm_id *more;

		MUST(!rdma_create_id(id->channel, &more, NULL, RDMA_PS_TCP));
		MUST(!rdma_resolve_addr(more, NULL, local_address(rdma_get_dst_port(id)), PATIENCE_MS));
		expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
		MUST(!rdma_resolve_route(more, PATIENCE_MS));
		expect(id, RDMA_CM_EVENT_ROUTE_RESOLVED);
		param->qp_num = UNUSED_QP_NUMBERS + i;
		sent += rdma_connect(more, param) == 0;
	}
	note("requests sent without blocking", "%d", sent);
	note_state("another connection meanwhile", established().client->context);
}
