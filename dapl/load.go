package dapl

// #cgo CFLAGS: -Wall -Wextra -Wno-unused-parameter
// #cgo LDFLAGS: -ldl
// #include "api.h"
import "C"

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
	"unsafe"
)

// LibraryEnv is the environment variable that names the libdat2 to load instead of the system's.
const LibraryEnv = "DTESTX_DAT_LIB"

// Load loads libdat2 unless that has been tried before. Every function that needs it calls it.
func Load() error { return load() }

var load = sync.OnceValue(func() error {
	name := cmp.Or(os.Getenv(LibraryEnv), "libdat2.so.2")
	library := C.CString(name)
	defer C.free(unsafe.Pointer(library))
	message := C.dapl_go_load(library)
	if message == nil {
		return nil
	}
	cause := C.GoString(message)
	// For a symbol that no library has, the loader blames the program.
	if _, symbol, missing := strings.Cut(cause, "undefined symbol: dat_"); missing {
		cause = fmt.Sprintf("%s is no DAT 2.0 registry library: it lacks dat_%s", name, symbol)
	}
	return fmt.Errorf("cannot load libdat2: %s", cause)
})
