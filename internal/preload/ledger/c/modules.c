/* Which library an address belongs to, and whether that library is a provider. Readers take no lock. */
#include "ledger.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	MAX_PROVIDERS = 16
};

/* A library is a provider if its dynamic symbols include one of these, whatever its file is called. */
static const char *const provider_symbols[] = {"dat_provider_init", "dtestx_provider_code"};
static const char *const device_libraries[] = {"libibverbs.", "librdmacm.", "libsoftib"};

static struct module *providers[MAX_PROVIDERS];
static unsigned provider_count;

/* A generation is the number of loads and unloads so far. */
static unsigned long long known_generation, last_seen[MAX_MODULES];

static void *unwind_tables[MAX_MODULES];

void modules_forget(void)
{
	provider_count = 0;
	known_generation = 0;
}

static bool names_provider_symbol(const struct dl_phdr_info *info, const ElfW(Phdr) * segment)
{
	uintptr_t strings = 0, size = 0;

	for (const ElfW(Dyn) *tag = (void *)(info->dlpi_addr + segment->p_vaddr); tag->d_tag != DT_NULL;
	     tag++) {
		if (tag->d_tag == DT_STRTAB)
			strings = tag->d_un.d_ptr;
		if (tag->d_tag == DT_STRSZ)
			size = tag->d_un.d_val;
	}
	if (!strings)
		return false;
	if (strings < info->dlpi_addr) /* the loader does not relocate a read-only dynamic section */
		strings += info->dlpi_addr;
	for (size_t i = 0; i < COUNT_OF(provider_symbols); i++)
		if (memmem((void *)strings, size, provider_symbols[i], strlen(provider_symbols[i]) + 1))
			return true;
	return false;
}

static void read_build_id(struct module *module, const struct dl_phdr_info *info, const ElfW(Phdr) * segment)
{
	const char *at = (char *)(info->dlpi_addr + segment->p_vaddr), *end = at + segment->p_memsz;

	while (at + sizeof(ElfW(Nhdr)) <= end) {
		const ElfW(Nhdr) *note = (void *)at;
		const char *content = at + sizeof(*note) + ((note->n_namesz + 3) & ~3u);

		at = content + ((note->n_descsz + 3) & ~3u);
		if (note->n_type == NT_GNU_BUILD_ID && note->n_descsz <= BUILD_ID_SIZE && at <= end) {
			memcpy(module->build_id, content, note->n_descsz);
			module->build_id_size = note->n_descsz;
		}
	}
}

static void describe(struct module *module, const struct dl_phdr_info *info)
{
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];

		if (segment->p_type == PT_NOTE)
			read_build_id(module, info, segment);
		if (segment->p_type == PT_DYNAMIC && info->dlpi_name[0] &&
		    names_provider_symbol(info, segment))
			module->role = ROLE_PROVIDER;
	}
	for (size_t i = 0; i < COUNT_OF(device_libraries); i++)
		if (strncmp(basename(module->path), device_libraries[i], strlen(device_libraries[i])) == 0)
			module->role = ROLE_DEVICE;
	if (!info->dlpi_name[0])
		module->role = ROLE_PROGRAM;
}

static void place(struct module *module, const struct dl_phdr_info *info)
{
	uint64_t start = UINT64_MAX, end = 0;

	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];

		if (segment->p_type == PT_GNU_EH_FRAME)
			unwind_tables[module - record->modules] =
				(void *)(info->dlpi_addr + segment->p_vaddr);
		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_vaddr < start)
			start = segment->p_vaddr;
		if (segment->p_vaddr + segment->p_memsz > end)
			end = segment->p_vaddr + segment->p_memsz;
	}
	module->base = info->dlpi_addr;
	module->start = info->dlpi_addr + start;
	module->end = info->dlpi_addr + end;
	STORE(module->loaded, 1);
}

/* A library that is loaded again keeps its number, and so its sites. */
static struct module *module_for_locked(const struct dl_phdr_info *info)
{
	for (uint32_t i = 1; i < record->modules_used; i++) {
		struct module *module = &record->modules[i];

		if (info->dlpi_name[0] ? strncmp(module->path, info->dlpi_name, PATH_SIZE - 1) == 0
				       : module->role == ROLE_PROGRAM)
			return module;
	}
	if (record->modules_used == MAX_MODULES)
		return NULL;
	struct module *module = &record->modules[record->modules_used];

	if (info->dlpi_name[0] || readlink("/proc/self/exe", module->path, PATH_SIZE - 1) < 0)
		memcpy(module->path, info->dlpi_name, strnlen(info->dlpi_name, PATH_SIZE - 1));
	describe(module, info);
	if (module->role == ROLE_PROVIDER && provider_count < MAX_PROVIDERS) {
		providers[provider_count] = module;
		ADD(provider_count, 1);
	}
	ADD(record->modules_used, 1);
	return module;
}

/* The lock is taken inside the loader's, never around it: the loader calls free under its own. */
static int visit(struct dl_phdr_info *info, size_t size, void *result)
{
	unsigned long long *generation = result;

	(void)size;
	*generation = info->dlpi_adds + info->dlpi_subs;
	LOCKED();
	if (*generation == known_generation)
		return 1;
	struct module *module = module_for_locked(info);
	if (module) {
		place(module, info);
		last_seen[module - record->modules] = *generation;
	}
	return 0;
}

void modules_refresh(void)
{
	KEEP_ERRNO();
	unsigned long long generation = 0;

	dl_iterate_phdr(visit, &generation);
	LOCKED();
	if (generation <= known_generation)
		return;
	known_generation = generation;
	for (uint32_t i = 1; i < record->modules_used; i++)
		if (last_seen[i] < generation)
			STORE(record->modules[i].loaded, 0);
}

static bool holds(const struct module *module, uintptr_t address)
{
	return address >= module->start && address < module->end;
}

/* An unloaded library is the second choice: a thread may crash because its code was unloaded. */
struct frame frame_at(uintptr_t address)
{
	struct frame frame = {.offset = address};

	for (uint32_t i = LOAD(record->modules_used) - 1; i > 0; i--) {
		const struct module *module = &record->modules[i];

		if (!holds(module, address))
			continue;
		frame = (struct frame){.offset = address - module->base, .module = i};
		if (LOAD(module->loaded))
			break;
	}
	return frame;
}

/* The start of struct dl_find_object, which the headers of an older glibc lack. */
struct found_object {
	uint64_t flags;
	const void *start, *end, *link_map, *unwind_table;
};

/* The linked-in unwinder would import this, and the library would then need glibc 2.35. */
int __wrap__dl_find_object(void *address, struct found_object *found)
{
	uint32_t index = frame_at((uintptr_t)address).module;

	*found = (struct found_object){.unwind_table = unwind_tables[index]};
	return LOAD(record->modules[index].loaded) ? 0 : -1;
}

struct frame locate(uintptr_t address)
{
	struct frame frame = frame_at(address);

	if (LOAD(record->modules[frame.module].loaded))
		return frame;
	modules_refresh();
	return frame_at(address);
}

struct frame with_outer(struct frame frame, struct origin origin)
{
	const struct module *module = &record->modules[frame.module];

	if (frame.module && holds(module, origin.outer))
		frame.outer = origin.outer - module->base;
	return frame;
}

enum role role_of(struct frame frame)
{
	return record->modules[frame.module].role;
}

bool is_provider(uintptr_t address)
{
	if (self.writes_coverage)
		return false;
	/* A provider is loaded, and starts to allocate, in the middle of these calls. */
	if ((self.activity == IN_dat_ia_open || self.activity == IN_dat_ib_open_query) && record)
		return role_of(locate(address)) == ROLE_PROVIDER;
	for (unsigned i = 0, count = LOAD(provider_count); i < count; i++)
		if (LOAD(providers[i]->loaded) && holds(providers[i], address))
			return true;
	return false;
}
