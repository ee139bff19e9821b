/* Opens a DAT adapter and a zone: `adapter NAME close|leave`. */
#include <dat2/udat.h>
#include <string.h>

int main(int count, char **words)
{
	DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;

	if (count != 3 || dat_ia_open(words[1], 8, &async, &ia) || dat_pz_create(ia, &pz))
		return 9;
	return strcmp(words[2], "close") == 0 && dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG) ? 9 : 0;
}
