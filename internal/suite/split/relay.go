package split

import (
	"reflect"
	"sync"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/base/callhook"
)

// side is one of the two processes.
type side int

const (
	near side = iota
	far
	// undecided is the home of an endpoint that has neither connected nor accepted, and of what has no home.
	undecided
)

// farOnly marks the handle of a stand-in that has no object in this process. No real handle has that bit.
const farOnly dapl.Handle = 1 << 62

// twins is what a stand-in stands for.
type twins struct {
	standIn dapl.Object
	// handles has zero for a side that has no such object.
	handles [2]dapl.Handle
	home    side
	// uses are the objects that it was made from, and users those that were made from it.
	uses, users []*twins
	// address is an adapter's in each process.
	address [2]dapl.Address
	// keys are a memory region's.
	keys [2]dapl.Registration
	// gives holds the sides on which a dispatcher has events, whatever its users are.
	gives [2]bool
	// sleepers counts the long waits that are under way in each process alone.
	sleepers [2]int
}

// Relay is the near process's part.
type Relay struct {
	caller *caller
	here   end
	// giveUp ends the case, and does not return.
	giveUp func(reason string)

	mu sync.Mutex
	// named finds twins by the stand-in's handle, and found by their handle on a side. Both hold the latest.
	named map[dapl.Handle]*twins
	found [2]map[dapl.Handle]*twins
	// serial counts the stand-ins.
	serial dapl.Handle
	// keys gives the far key for each near one.
	keys   map[uint32]uint32
	memory map[uint64]mapping
}

// Start makes the adapters that this process opens from now on stand-ins. The other process must Serve.
func Start(carrier Carrier, giveUp func(reason string)) *Relay {
	r := &Relay{
		caller: newCaller(carrier, newMirror()), giveUp: giveUp, here: end{objects: map[dapl.Handle]dapl.Object{}},
		named: map[dapl.Handle]*twins{}, found: [2]map[dapl.Handle]*twins{{}, {}},
		keys: map[uint32]uint32{}, memory: map[uint64]mapping{},
	}
	callhook.Relay.Set(r)
	return r
}

// Ask puts a question of the caller's own to the far process. There is no answer if that has ended.
func (r *Relay) Ask(topic string, body []byte) (answer []byte, answered bool) {
	coming := r.caller.ask(topic, body)
	select {
	case answer = <-coming:
		return answer, true
	case <-r.caller.gone:
		return nil, false
	}
}

// FarUsed is the processor time that the far process had used at its latest answer.
func (r *Relay) FarUsed() time.Duration {
	r.caller.mu.Lock()
	defer r.caller.mu.Unlock()
	return r.caller.used
}

// Gone reports whether the far process has ended.
func (r *Relay) Gone() bool {
	select {
	case <-r.caller.gone:
		return true
	default:
		return false
	}
}

func (r *Relay) lock() (unlock func()) {
	r.mu.Lock()
	return r.mu.Unlock
}

// request is one call on a stand-in.
type request struct {
	*Relay
	// on is nil for an open.
	on        *twins
	method    string
	arguments []any
	results   []any
	adopt     func(dapl.Object, dapl.Handle)
	// made is what the call has created so far.
	made *twins
}

// Call is the bindings' way in for each call on a stand-in.
func (r *Relay) Call(standIn dapl.Handle, method string, arguments, results []any,
	adopt func(dapl.Object, dapl.Handle)) error {
	r.mu.Lock()
	on := r.named[standIn]
	r.mu.Unlock()
	q := &request{Relay: r, on: on, method: method, arguments: arguments, results: results, adopt: adopt}
	for _, argument := range q.objects() {
		if argument.Closed() {
			return dapl.ErrClosed
		}
	}
	return q.route()
}

// Open opens an adapter in each process.
func (r *Relay) Open(name string, options dapl.OpenOptions, open func(string, dapl.OpenOptions) (*dapl.IA, error),
	adopt func(dapl.Object, dapl.Handle)) (ia *dapl.IA, err error) {
	r.mu.Lock()
	r.here.open = func(options dapl.OpenOptions) (*dapl.IA, error) { return open(name, options) }
	r.mu.Unlock()
	q := &request{Relay: r, method: methodOpen, arguments: []any{options}, results: []any{&ia}, adopt: adopt}
	if err := q.create(); err != nil {
		return nil, err
	}
	// The near address is left for the case to ask for, since it may have armed a fault for that call.
	query := &request{Relay: r, on: q.made, method: "QueryMask", results: []any{new(dapl.Attributes)},
		arguments: []any{dapl.AllIAFields, uint64(0)}}
	return ia, query.at(far)
}

// Direct ends the case if a call that is not relayed would miss the object that it is meant for.
func (r *Relay) Direct(handle dapl.Handle, function string) {
	if r.IsFar(handle) {
		r.giveUp("it gives a handle of the passive end to " + function + " that is not relayed")
	}
}

// IsFar reports whether an object lives in the far process.
func (r *Relay) IsFar(handle dapl.Handle) bool {
	defer r.lock()()
	t := r.named[handle]
	return t != nil && t.home == far
}

// FarAddress is the address that an adapter has in the far process.
func (r *Relay) FarAddress(ia dapl.Handle) dapl.Address {
	defer r.lock()()
	return r.named[ia].address[far]
}

// FarHandle is the handle of an object's twin in the far process.
func (r *Relay) FarHandle(standIn dapl.Handle) dapl.Handle {
	defer r.lock()()
	return r.handleOn(far, standIn)
}

// objects lists those among the arguments.
func (q *request) objects() (all []dapl.Object) {
	for _, argument := range q.arguments {
		rewrite(reflect.ValueOf(argument), func(part any) any {
			object, is := part.(dapl.Object)
			if is {
				all = append(all, object)
				return object
			}
			return nil
		})
	}
	return all
}

// at makes the call in one process, and stores the results.
func (q *request) at(s side) error {
	c := q.encode(s)
	if q.caller.memory.watched() > maxWatched {
		q.giveUp("its transfers span more memory than is copied to the other side")
	}
	var got outcome
	if s == near {
		if q.method == "Misuse.Post" && q.caller.behind() {
			q.Sync() // The transfer may read or write the far copy.
		}
		got = q.here.do(c)
	} else {
		got = Decode[outcome](<-q.caller.ask(topicCall, Encode(c)))
	}
	q.decode(s, got.Results)
	q.noteAddress(s)
	return got.Failure.err()
}

// quietly is at for a twin, whose results are not the case's.
func (q *request) quietly(s side) error {
	twin := *q
	twin.results = nil
	for _, result := range q.results {
		twin.results = append(twin.results, reflect.New(reflect.TypeOf(result).Elem()).Interface())
	}
	return twin.at(s)
}
