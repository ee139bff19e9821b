package worker

/*
#cgo CFLAGS: -D_GNU_SOURCE
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void line_buffer_stdout(void) { setvbuf(stdout, NULL, _IOLBF, 0); }

// The file behind a library that is loaded already, or NULL. The caller frees it.
static char *loaded_file(const char *name)
{
	void *handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
	struct link_map *map;
	char *file = NULL;

	if (!handle)
		return NULL;
	if (dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0)
		file = realpath(map->l_name, NULL);
	dlclose(handle);
	return file;
}
*/
import "C"

import "unsafe"

// lineBufferStdout keeps what the providers print from being lost in a crash.
func lineBufferStdout() { C.line_buffer_stdout() }

func flushStdio() { C.fflush(nil) }

// loadedFile returns the real path of a loaded library, given by path or soname, or "".
func loadedFile(library string) string {
	name := C.CString(library)
	defer C.free(unsafe.Pointer(name))
	file := C.loaded_file(name)
	defer C.free(unsafe.Pointer(file))
	return C.GoString(file)
}
