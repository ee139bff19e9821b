package dapl

// #cgo CFLAGS: -Wall -Wextra -Wno-unused-parameter
// #cgo LDFLAGS: -ldl
// #include "api.h"
import "C"

import (
	"cmp"
	"fmt"
	"os"
	"sync"
	"unsafe"
)

// LibraryEnv is the environment variable that names the libdat2 to load instead of the system's.
const LibraryEnv = "DTESTX_DAT_LIB"

// Load loads libdat2 unless that has been tried before. Every function that needs it calls it.
func Load() error { return load() }

var load = sync.OnceValue(func() error {
	library := C.CString(cmp.Or(os.Getenv(LibraryEnv), "libdat2.so.2"))
	defer C.free(unsafe.Pointer(library))
	message := C.dapl_go_load(library)
	if message == nil {
		return nil
	}
	return fmt.Errorf("cannot load libdat2: %s", C.GoString(message))
})
