/* Redirects the calls that one library makes, and no other's, by rewriting its global offset table. */
#include "mutant.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

/* The loader has relocated the addresses in a writable dynamic section. */
static uintptr_t dynamic_value(const struct link_map *map, Elf64_Sxword wanted)
{
	for (const Elf64_Dyn *tag = map->l_ld; tag->d_tag != DT_NULL; tag++)
		if (tag->d_tag == wanted)
			return tag->d_un.d_val;
	return 0;
}

static void **find_slot(const struct link_map *map, const char *symbol)
{
	const Elf64_Rela *calls = (void *)dynamic_value(map, DT_JMPREL);
	const Elf64_Sym *symbols = (void *)dynamic_value(map, DT_SYMTAB);
	const char *names = (void *)dynamic_value(map, DT_STRTAB);
	size_t count = dynamic_value(map, DT_PLTRELSZ) / sizeof(*calls);

	for (size_t i = 0; i < count; i++)
		if (strcmp(names + symbols[ELF64_R_SYM(calls[i].r_info)].st_name, symbol) == 0)
			return (void **)(map->l_addr + calls[i].r_offset);
	return NULL;
}

/* A provider need not import every symbol: a bug that depends on a missing one never fires. */
void replace_import(void *library, const struct hook *hook)
{
	struct link_map *map;
	uintptr_t page = sysconf(_SC_PAGESIZE);

	/* Another adapter of the same library has been here before. */
	if (*hook->next)
		return;
	if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
		abort();
	void **slot = find_slot(map, hook->symbol);

	if (!slot)
		return;
	if (mprotect((void *)((uintptr_t)slot & -page), page, PROT_READ | PROT_WRITE) != 0)
		abort();
	*hook->next = *slot;
	*slot = hook->function;
}
