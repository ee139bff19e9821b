package dapl

// #include "api.h"
// struct registration { DAT_LMR_CONTEXT lmr_context; DAT_RMR_CONTEXT rmr_context; DAT_VLEN size; DAT_VADDR address; };
// static DAT_RETURN lmr_create(handle ia, DAT_MEM_TYPE type, uintptr_t region, char *id, uint64_t length, handle pz,
// 	DAT_MEM_PRIV_FLAGS privileges, DAT_VA_TYPE addressing, handle *lmr, struct registration *out)
// {
// 	DAT_REGION_DESCRIPTION description = {.for_shared_memory = {(void *)region, (DAT_LMR_COOKIE)id}};
// 	return DAT.lmr_create(H(ia), type, description, length, H(pz), privileges, addressing, HP(lmr),
// 		&out->lmr_context, &out->rmr_context, &out->size, &out->address);
// }
// static DAT_RETURN lmr_query(handle lmr, DAT_LMR_PARAM *param)
// { return DAT.lmr_query(H(lmr), DAT_LMR_FIELD_ALL, param); }
// static DAT_RETURN lmr_free(handle lmr) { return DAT.lmr_free(H(lmr)); }
// static DAT_RETURN lmr_sync_read(handle ia, DAT_LMR_TRIPLET *iov, uint64_t n)
// { return DAT.lmr_sync_rdma_read(H(ia), iov, n); }
// static DAT_RETURN lmr_sync_write(handle ia, DAT_LMR_TRIPLET *iov, uint64_t n)
// { return DAT.lmr_sync_rdma_write(H(ia), iov, n); }
import "C"

import (
	"errors"
	"fmt"
	"unsafe"
)

// LMR is a local memory region: memory that is registered with a protection zone.
type LMR struct {
	object
	registration Registration
	start        uint64
	bytes        []byte
	memory       *Memory
	ownsMemory   bool
}

// Registration is what dat_lmr_create returned. The registered range may exceed the one asked for.
type Registration struct {
	LMRContext uint32
	RMRContext uint32
	Address    uint64
	Size       uint64
}

// Region are the arguments of dat_lmr_create.
type Region struct {
	Type MemoryType
	// Address and Length are for MemoryVirtual and MemorySharedVirtual. The memory must be outside
	// the Go heap, and stay mapped while it is registered.
	Address uint64
	Length  uint64
	// LMR is for MemoryLMR.
	LMR *LMR
	// SharedID is for MemorySharedVirtual.
	SharedID   [C.DAT_LMR_COOKIE_SIZE]byte
	PZ         *PZ
	Privileges Privileges
	Addressing VAType
}

// AllocLMR maps size bytes and registers them. Closing the region unmaps them.
func (ia *IA) AllocLMR(pz *PZ, size int, privileges Privileges) (*LMR, error) {
	memory, err := Alloc(size)
	if err != nil {
		return nil, err
	}
	lmr, err := ia.Register(pz, memory, 0, size, privileges)
	if err != nil {
		return nil, errors.Join(err, memory.Close())
	}
	lmr.ownsMemory = true
	return lmr, nil
}

// Register registers length bytes of memory, from offset on.
func (ia *IA) Register(pz *PZ, memory *Memory, offset, length int, privileges Privileges) (*LMR, error) {
	if memory == nil {
		return nil, nilError("dat_lmr_create", "memory")
	}
	memory.mu.Lock()
	defer memory.mu.Unlock()
	if memory.bytes == nil {
		return nil, closedError("dat_lmr_create")
	}
	if offset < 0 || length < 0 || length > len(memory.bytes)-offset {
		return nil, fmt.Errorf("dapl: %d bytes at offset %d are outside memory of %d bytes",
			length, offset, len(memory.bytes))
	}
	if ia.standIn {
		currentRelay().Registering(memory.bytes)
	}
	start := addressOf(memory.bytes) + uint64(offset)
	lmr, err := ia.CreateLMR(Region{Address: start, Length: uint64(length), PZ: pz, Privileges: privileges})
	if err != nil {
		return nil, err
	}
	lmr.memory, lmr.bytes = memory, memory.bytes[offset:offset+length:offset+length]
	memory.regions[lmr] = struct{}{}
	return lmr, nil
}

// CreateLMR registers a region of any kind, whose memory the caller looks after (dat_lmr_create).
func (ia *IA) CreateLMR(r Region) (*LMR, error) {
	description, start := C.uintptr_t(r.Address), r.Address
	if r.Type == MemoryLMR {
		description = handleOf(r.LMR)
		if r.LMR != nil {
			start = r.LMR.start
		}
	}
	if ia.standIn {
		return ia.createLMRRelayed(r, start)
	}
	id := r.SharedID
	var out C.struct_registration
	lmr, err := create[LMR](&ia.object, "dat_lmr_create", func(h *C.handle) C.DAT_RETURN {
		return C.lmr_create(ia.h, C.DAT_MEM_TYPE(r.Type), description, (*C.char)(unsafe.Pointer(&id)), C.uint64_t(r.Length),
			handleOf(r.PZ), C.DAT_MEM_PRIV_FLAGS(r.Privileges), C.DAT_VA_TYPE(r.Addressing), h, &out)
	}, r.PZ, r.LMR)
	if err != nil {
		return nil, err
	}
	lmr.start = start
	lmr.registration = Registration{uint32(out.lmr_context), uint32(out.rmr_context),
		uint64(out.address), uint64(out.size)}
	return lmr, nil
}

// Registration returns the region's keys and its registered range.
func (lmr *LMR) Registration() Registration { return lmr.registration }

// Bytes returns the memory of a region from AllocLMR or Register, or nil once the region is closed.
func (lmr *LMR) Bytes() []byte {
	if lmr.Closed() {
		return nil
	}
	return lmr.bytes
}

// Segment describes part of the region for a local transfer. The bounds are left to the provider.
// A length that is negative or needs more than 32 bits becomes math.MaxUint32; it never wraps around.
func (lmr *LMR) Segment(offset, length int) Segment {
	return Segment{lmr.start + uint64(offset), segmentLength(length), lmr.registration.LMRContext}
}

// Remote describes part of the region for a peer, with the rules of Segment.
func (lmr *LMR) Remote(offset, length int) RemoteSegment {
	return RemoteSegment{lmr.start + uint64(offset), segmentLength(length), lmr.registration.RMRContext}
}

// LMRParam describes a region (DAT_LMR_PARAM).
type LMRParam struct {
	IA   Handle
	Type MemoryType
	// Region is an address, or for MemoryLMR a handle.
	Region       uint64
	Length       uint64
	PZ           Handle
	Privileges   Privileges
	Addressing   VAType
	Registration Registration
}

// Query describes the region (dat_lmr_query).
func (lmr *LMR) Query() (LMRParam, error) {
	return query(&lmr.object, "dat_lmr_query",
		func(raw *C.DAT_LMR_PARAM) C.DAT_RETURN { return C.lmr_query(lmr.h, raw) },
		func(raw *C.DAT_LMR_PARAM) LMRParam {
			return LMRParam{
				IA:         handleAt(&raw.ia_handle),
				Type:       MemoryType(raw.mem_type),
				Region:     uint64(handleAt(&raw.region_desc)),
				Length:     uint64(raw.length),
				PZ:         handleAt(&raw.pz_handle),
				Privileges: Privileges(raw.mem_priv),
				Addressing: VAType(raw.va_type),
				Registration: Registration{uint32(raw.lmr_context), uint32(raw.rmr_context),
					uint64(raw.registered_address), uint64(raw.registered_size)},
			}
		})
}

// Close deregisters the region (dat_lmr_free). One from AllocLMR needs it even after its adapter
// has closed, to unmap the memory.
func (lmr *LMR) Close() error {
	err := lmr.free("dat_lmr_free", func() C.DAT_RETURN { return C.lmr_free(lmr.h) })
	if err != nil || lmr.memory == nil {
		return err
	}
	lmr.memory.forget(lmr)
	if lmr.ownsMemory {
		return lmr.memory.Close()
	}
	return nil
}

// SyncRDMARead makes local writes to the segments visible to RDMA reads (dat_lmr_sync_rdma_read).
func (ia *IA) SyncRDMARead(segments ...Segment) error {
	return ia.call("dat_lmr_sync_rdma_read", func() C.DAT_RETURN {
		return C.lmr_sync_read(ia.h, triplets(segments), C.uint64_t(len(segments)))
	})
}

// SyncRDMAWrite makes RDMA writes to the segments visible locally (dat_lmr_sync_rdma_write).
func (ia *IA) SyncRDMAWrite(segments ...Segment) error {
	return ia.call("dat_lmr_sync_rdma_write", func() C.DAT_RETURN {
		return C.lmr_sync_write(ia.h, triplets(segments), C.uint64_t(len(segments)))
	})
}
