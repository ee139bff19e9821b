// A provider that never comes back from being loaded: it hangs if HANG is defined, or else aborts.
#include <stdlib.h>
#include <unistd.h>

void dat_provider_init(void)
{
#ifdef HANG
	for (;;)
		pause();
#endif
	abort();
}
