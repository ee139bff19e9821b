/*
 * Debian's providers are built without counters. Preloaded, this answers a query in the layout of
 * dapl_query_counter, which stores each counter at its own index. Counter N has the value 100 + N.
 */
#include <netinet/in.h>
#include <stdarg.h>

#include <dat2/udat.h>

#include <dat2/dat_ib_extensions.h>

DAT_RETURN dat_extension_op(DAT_HANDLE handle, DAT_EXTENDED_OP op, ...)
{
	va_list arguments;

	if (!handle || op != DAT_QUERY_COUNTERS_OP)
		return DAT_NOT_IMPLEMENTED;
	va_start(arguments, op);
	int counter = va_arg(arguments, int);
	DAT_UINT64 *values = va_arg(arguments, DAT_UINT64 *);
	va_end(arguments);
	for (int i = 0; i < DCNT_IA_ALL_COUNTERS; i++)
		if (counter == i || counter == DCNT_IA_ALL_COUNTERS)
			values[i] = 100 + i;
	return DAT_SUCCESS;
}
