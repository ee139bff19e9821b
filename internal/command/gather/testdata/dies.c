// A provider that aborts as it is loaded.
#include <stdlib.h>

void dat_provider_init(void)
{
	abort();
}
