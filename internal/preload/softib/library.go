// Package softib is the software InfiniBand fabric: a C library that stands in for libibverbs and
// librdmacm when it is preloaded, and the Go side that makes, steers and removes a fabric.
package softib

/*
#cgo CFLAGS: -D_GNU_SOURCE
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include "c/control.h"

static bool library_loaded(void) { return dlsym(RTLD_DEFAULT, "softib_version") != NULL; }
*/
import "C"

import (
	"embed"

	"github.com/daplharness/dtestx/internal/preload/native"
)

// Device is the name of the fabric's one device. Its one port is 1.
const Device = C.SIB_DEVICE_NAME

// MaxProcesses is how many processes can have the device open at once.
const MaxProcesses = C.SIB_MAX_MEMBERS

//go:embed c prebuilt
var files embed.FS

// Library is the preloadable device. It binds its own calls to itself, so that a library preloaded
// ahead of it sees only the program's.
var Library = &native.Library{
	Name:  "softib",
	Files: files,
	Flags: []string{"-fvisibility=hidden", "-flto", "-Wno-psabi", "-Wl,-Bsymbolic", "-Wl,-z,nodelete", "-Wl,-z,now"},
}

// Loaded reports whether this process has the library.
func Loaded() bool { return bool(C.library_loaded()) }
