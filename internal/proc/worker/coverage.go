package worker

/*
#cgo CFLAGS: -D_GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

// Calls the function at an offset of a library, if that is loaded.
static void call_in(const char *name, unsigned long offset)
{
	void *handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
	struct link_map *map;

	if (handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0)
		((void (*)(void))(map->l_addr + offset))();
}
*/
import "C"

import (
	"cmp"
	"unsafe"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/debuginfo"
)

// writeCoverage does for the libraries that are still loaded what their destructors would. A Go program
// runs none, and the rest of them could crash over an adapter that a case left open.
func writeCoverage(request Request) {
	if request.Provider.Traits&harness.Coverage == 0 {
		return
	}
	for _, library := range []string{request.Provider.Library, cmp.Or(request.DATLibrary, datSoname)} {
		if offset := debuginfo.Of(loadedFile(library), "").Address("__gcov_exit"); offset != 0 {
			name := C.CString(library)
			C.call_in(name, C.ulong(offset))
			C.free(unsafe.Pointer(name))
		}
	}
}
