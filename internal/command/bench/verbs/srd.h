/* SRD. It needs libefa and the ibv_wr_ calls, which older rdma-core lacks. */
#ifndef VERBS_SRD_H
#define VERBS_SRD_H

#include "transfer.h"

/* Returns NULL, or why SRD cannot be used, in a string that the caller frees. */
char *verbs_go_load_efa(void);
/* Makes the sender's QP, and says whether it takes rnr_retry. Returns 0 or an errno. */
int verbs_go_create_srd(struct sender *sender, struct ibv_pd *pd, const struct ibv_qp_init_attr *attr,
			bool *retries_rnr);
int verbs_go_send_srd(const struct sender *sender, struct work *work, int count);

#endif
