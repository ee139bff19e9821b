/*
 * The verbs that make, change or destroy objects, as the program's global scope defines them.
 * A library preloaded ahead of this one thus sees the same calls as from the real librdmacm.
 */
#pragma once

#include <infiniband/verbs.h>

// clang-format off
#define CM_VERBS(each) \
	each(open_device) each(close_device) each(alloc_pd) each(dealloc_pd) \
	each(create_comp_channel) each(destroy_comp_channel) each(create_cq) each(destroy_cq) \
	each(create_srq) each(destroy_srq) each(create_qp) each(modify_qp) each(destroy_qp)
// clang-format on

#define CM_DECLARE_VERB(name) __typeof__(ibv_##name) *name;

extern struct cm_verbs {
	CM_VERBS(CM_DECLARE_VERB)
} cm_verbs;
