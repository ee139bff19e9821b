/* The runtime of --coverage is linked into the provider, and takes memory and descriptors as it writes its
 * files. It begins by asking where to put them, and that is the last thing before the library goes. */
#include "ledger.h"

#include <stdlib.h>
#include <string.h>

EXPORT char *getenv(const char *name)
{
	static const char prefix[] = "GCOV_PREFIX";
	char *(*next)(const char *) = NEXT(getenv);

	if (LOAD(record) && strncmp(name, prefix, sizeof(prefix) - 1) == 0)
		self.writes_coverage = true;
	return next ? next(name) : NULL;
}
