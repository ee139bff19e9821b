package dapl

// #include "api.h"
import "C"

import "unsafe"

// Segment is a range of local registered memory (DAT_LMR_TRIPLET).
type Segment struct {
	Address uint64
	Length  uint32
	Key     uint32
}

// RemoteSegment is a range of a peer's registered memory (DAT_RMR_TRIPLET).
type RemoteSegment struct {
	Address uint64
	Length  uint32
	Key     uint32
}

// Slice returns length bytes from offset on. The bounds are left to the provider, and the
// length is limited as in LMR.Segment.
func (s RemoteSegment) Slice(offset, length int) RemoteSegment {
	return RemoteSegment{s.Address + uint64(offset), segmentLength(length), s.Key}
}

var (
	_ [C.sizeof_DAT_LMR_TRIPLET]byte = [unsafe.Sizeof(Segment{})]byte{}
	_ [C.sizeof_DAT_RMR_TRIPLET]byte = [unsafe.Sizeof(RemoteSegment{})]byte{}
)

// triplets is NULL for no segments.
func triplets(segments []Segment) *C.DAT_LMR_TRIPLET {
	if len(segments) == 0 {
		return nil
	}
	return (*C.DAT_LMR_TRIPLET)(unsafe.Pointer(&segments[0]))
}
