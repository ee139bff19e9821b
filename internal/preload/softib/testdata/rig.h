/* Helpers for the scenarios, which use the device through the public verbs alone. */
#ifndef RIG_H
#define RIG_H

#include <errno.h>
#include <infiniband/verbs.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define expect(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))

/* Defines a scenario, which the program's first argument selects. It gets the second as a number. */
#define SCENARIO(name)                                                                                       \
	static void name(int argument);                                                                      \
	__attribute__((constructor)) static void register_##name(void)                                       \
	{                                                                                                    \
		add_scenario(#name, name);                                                                   \
	}                                                                                                    \
	static void name(int argument __attribute__((unused)))

#define MIB (1024 * 1024)
#define QKEY 0x11111111
#define GRH_BYTES 40
#define DEPTH 500
#define ALL_ACCESS                                                                                           \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

/* An open device, with one of everything. */
struct node {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	unsigned char *memory;
};

/* What a peer needs to know. */
struct card {
	union ibv_gid gid;
	uint64_t address;
	uint32_t qpn, rkey, lid;
};

/* Another process, and a socket to it. */
struct peer {
	pid_t pid;
	int socket;
};

/* A node with one QP that is ready to reach the peer's. */
struct end {
	struct node node;
	struct ibv_qp *qp;
	struct ibv_ah *ah;
	struct card remote;
};

/* The code of the RC timeout that qp_connect sets. */
extern uint8_t ack_timeout;
/* The rights of the region that node_open registers. */
extern int region_access;

void add_scenario(const char *name, void (*run)(int));
void give_up(const char *file, int line, const char *condition) __attribute__((noreturn));
double seconds(void);
/* Lets a moment pass, and gives up long after start. */
void be_patient(double start);

/* The child's rank follows the parent's. */
struct peer spawn(void (*run)(struct peer parent, int argument), int argument);
void await_success(struct peer child);
void freeze(struct peer child);
void murder(struct peer child);
/* Returns once both sides have called it. */
void meet(struct peer peer);

struct node node_open(size_t bytes);
void node_close(struct node *node);
struct ibv_qp *qp_make(struct node *node, enum ibv_qp_type type);
struct card card_of(struct node *node, struct ibv_qp *qp);
struct ibv_ah_attr path_to(const struct card *card);
void qp_connect(struct ibv_qp *qp, const struct card *remote);
struct end end_join(struct node node, enum ibv_qp_type type, struct peer peer);
struct end end_open(enum ibv_qp_type type, size_t bytes, struct peer peer);
/* An end whose peer is itself. */
struct end loop_back_as(struct node node, enum ibv_qp_type type);
void end_close(struct end *end);

/* These use the same offset of the local and the remote memory, and as the wr_id. */
int try_post(struct end *end, enum ibv_wr_opcode opcode, size_t offset, uint32_t length);
void post(struct end *end, enum ibv_wr_opcode opcode, size_t offset, uint32_t length);
void post_receive(struct end *end, size_t offset, uint32_t length);
struct ibv_wc next_completion(struct node *node);
struct ibv_wc next_success(struct node *node);
enum ibv_event_type next_event(struct node *node);

void fill(unsigned char *memory, size_t length, uint32_t seed);
bool is_filled(const unsigned char *memory, size_t length, uint32_t seed);
/* The memory that the fabric's rings take. */
long ring_kib(void);

#endif
