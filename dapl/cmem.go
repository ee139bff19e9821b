package dapl

// #include "api.h"
import "C"

import (
	"bytes"
	"fmt"
	"math"
	"time"
	"unsafe"
)

// newC allocates a zeroed C struct. One that holds handles must stay out of Go's memory, where the
// collector would take them for pointers.
func newC[T any]() *T {
	var zero *T
	size := unsafe.Sizeof(*zero)
	p := C.malloc(C.size_t(size))
	C.memset(p, 0, C.size_t(size))
	return (*T)(p)
}

func freeC[T any](p *T) { C.free(unsafe.Pointer(p)) }

// handleAt reads a pointer-sized field of a C struct without ever holding it as a pointer.
func handleAt[T any](field *T) Handle { return *(*Handle)(unsafe.Pointer(field)) }

func setHandle[T any](field *T, h Handle) { *(*Handle)(unsafe.Pointer(field)) = h }

// pointerAt reads a field that holds a real pointer to the provider's memory.
func pointerAt[T any](field *T) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(field)) }

// fixedString reads a name array, which a provider may have left unterminated.
func fixedString(name *[C.DAT_NAME_MAX_LENGTH]C.char) string {
	text, _, _ := bytes.Cut(unsafe.Slice((*byte)(unsafe.Pointer(name)), len(name)), []byte{0})
	return string(text)
}

// maxPrivateData bounds what is copied from a provider that reports a wild size.
const maxPrivateData = 1024

func copyPrivateData(p unsafe.Pointer, size C.DAT_COUNT) []byte {
	if p == nil || size <= 0 || size > maxPrivateData {
		return nil
	}
	return C.GoBytes(p, size)
}

// dataPointer is NULL for an empty slice.
func dataPointer(data []byte) unsafe.Pointer {
	if len(data) == 0 {
		return nil
	}
	return unsafe.Pointer(&data[0])
}

// count saturates, so that a huge number does not wrap around to a plausible one.
func count(n int) C.DAT_COUNT { return C.DAT_COUNT(max(min(n, math.MaxInt32), math.MinInt32)) }

// segmentLength saturates too. A negative length is as impossible as a huge one.
func segmentLength(n int) uint32 { return uint32(min(uint64(n), math.MaxUint32)) }

// Forever is the timeout that never expires (DAT_TIMEOUT_INFINITE), as is any negative one. Other
// timeouts are rounded up to whole microseconds, and cut to DAT's limit of about 71 minutes.
const Forever time.Duration = -1

func microseconds(d time.Duration) C.DAT_TIMEOUT {
	if d < 0 {
		return math.MaxUint32
	}
	d = min(d, (math.MaxUint32-1)*time.Microsecond)
	return C.DAT_TIMEOUT((d + time.Microsecond - 1) / time.Microsecond)
}

func nameOf[T ~uint32](value T, name *C.char) string {
	if name != nil {
		return C.GoString(name)
	}
	return fmt.Sprintf("unknown (%#x)", uint32(value))
}
