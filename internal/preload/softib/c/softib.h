/* What the device offers to the rest of the library, beside the public verbs. */
#ifndef SOFTIB_H
#define SOFTIB_H

#include <pthread.h>
#include <stdbool.h>

/* Marks a definition that stands in for one of libibverbs or librdmacm. All else is hidden. */
#define SIB_EXPORT __attribute__((visibility("default")))

/* The fabric's folder, or NULL outside a fabric. */
const char *sib_fabric_dir(void);

/* This process's rank. It has one once it has listed the devices. */
int sib_rank(void);

/* False while a port that is down, or a partition, separates this process from that rank. */
bool sib_reachable(int rank);

struct ibv_qp;

/* The QP, or NULL, is the passive end of its connection. On iWARP it must not be the first to send. */
void sib_qp_accepts(struct ibv_qp *qp);

/* pthread_create, with every signal blocked in the new thread. */
int sib_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* Prints one line to stderr. */
void sib_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
