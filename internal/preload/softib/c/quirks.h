/* What a process may have its own device say and do, as other devices would. The Go package includes this. */
#ifndef SOFTIB_QUIRKS_H
#define SOFTIB_QUIRKS_H

#include <stdbool.h>
#include <stdint.h>

struct sib_quirks {
	uint64_t subnet_prefix; /* 0 for the link-local one */
	uint32_t further_ports; /* They answer queries as the first does, and carry nothing. */
	uint32_t port_state;	/* reported in place of the true one, if has_port_state */
	bool has_port_state, iwarp, no_link_layer, keeps_completions;

	/* The next `failures` resolutions that would end in the event `resolved` end in `failure`. */
	uint32_t resolved, failure, failures;
	int32_t status;
};

#define SIB_QUIRKS_SYMBOL "softib_quirk_control"
struct sib_quirk_control {
	/* No verbs or rdmacm call may be in progress that reads what this changes. */
	struct sib_quirks *quirks;
	void (*raise)(int event);
};

extern struct sib_quirks sib_quirks;

#endif
