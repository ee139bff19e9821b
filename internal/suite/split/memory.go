package split

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
)

// maxWatched bounds the memory that is kept alike, since all of it is compared for each message.
const maxWatched = 256 << 20

// Registering gives a piece of memory its copy in the far process.
func (r *Relay) Registering(memory []byte) {
	asked := mapping{Near: addressOf(memory), Size: len(memory)}
	if _, known := r.mappingAt(asked.Near); known {
		return
	}
	mapped := Decode[mapping](<-r.caller.ask(topicMap, Encode(asked)))
	if mapped.Far == 0 {
		r.giveUp(fmt.Sprintf("the other side has no room for %d bytes of memory", len(memory)))
	}
	r.caller.memory.add(mapped.Near, memory)
	defer r.lock()()
	r.memory[mapped.Near] = mapped
}

// Unmapping ends the copy.
func (r *Relay) Unmapping(memory []byte) {
	mapped, known := r.mappingAt(addressOf(memory))
	if !known {
		return
	}
	r.caller.memory.remove(mapped.Near)
	r.caller.ask(topicUnmap, Encode(mapped.Near))
	defer r.lock()()
	delete(r.memory, mapped.Near)
}

// Sync shows the case what the far device has written, and that device what the case has.
func (r *Relay) Sync() {
	if r.caller.memory.watched() > 0 {
		<-r.caller.ask(topicSync, nil)
	}
}

func (r *Relay) mappingAt(address uint64) (mapping, bool) {
	defer r.lock()()
	return r.findMapping(address)
}

func (r *Relay) findMapping(address uint64) (mapping, bool) {
	for _, m := range r.memory {
		if address-m.Near < uint64(m.Size) {
			return m, true
		}
	}
	return mapping{}, false
}

// farRange translates a range of memory, whose content the far process needs from now on.
func (r *Relay) farRange(segment dapl.RemoteSegment) dapl.RemoteSegment {
	if key, known := r.keys[segment.Key]; known {
		segment.Key = key
	}
	if m, known := r.findMapping(segment.Address); known {
		r.caller.memory.watch(m.Near)
		segment.Address += m.Far - m.Near
	}
	return segment
}

// register makes a memory region in each process.
func (q *request) register() error {
	region := q.arguments[0].(dapl.Region)
	m, known := q.mappingAt(region.Address)
	if !known && region.Address != 0 {
		q.giveUp("it registers memory of its own making")
	}
	if err := q.at(near); err != nil {
		return err
	}
	region.Address += m.Far - m.Near
	q.arguments = []any{region}
	if err := q.twin(); err != nil {
		return err
	}
	defer q.lock()()
	keys := q.made.keys
	q.keys[keys[near].LMRContext], q.keys[keys[near].RMRContext] = keys[far].LMRContext, keys[far].RMRContext
	return nil
}
