package split

import (
	"errors"

	"github.com/daplharness/dtestx/dapl"
)

// route sends a call to the process, or the two, that it is for.
func (q *request) route() error {
	switch q.method {
	case "CreatePZ", "CreateEVD", "CreateSRQ", "CreateEP", "CreateEPWithSRQ":
		return q.create()
	case "CreateCNO", "ModifyAgent":
		if q.arguments[0].(*dapl.Agent) != nil {
			q.giveUp("a wait proxy agent belongs to one process")
		}
		if q.method == "CreateCNO" {
			return q.create()
		}
	case "AsyncEVD":
		err := q.create()
		if q.made != nil {
			q.made.gives = [2]bool{true, true}
		}
		return err
	case "CreateLMR":
		return q.register()
	case "CreatePSP", "CreatePSPAny", "CreateRSP":
		return q.listen()
	case "ConnectWith", "DupConnect", "Misuse.Connect":
		return q.connect()
	case "Accept", "Misuse.Accept":
		return q.settling(far, q.standIns()...)
	case "Close", "CloseWith":
		return q.free()
	case "Modify", "ModifyCNO":
		return q.modify()
	case "WaitRaw", "Dequeue":
		return q.take()
	case "PostSoftware":
		return q.signal()
	case "Query", "QueryMask", "Status", "RecvQuery", "Registration":
		return q.at(q.speaker())
	}
	return q.atHome()
}

// atHome makes a call where the object lives. Until that is decided, both twins must stay alike.
func (q *request) atHome() error {
	if home := q.home(); home != undecided {
		return q.at(home)
	}
	if err := q.at(near); err != nil {
		return err
	}
	return q.quietly(far)
}

func (q *request) home() side {
	defer q.lock()()
	return q.on.home
}

// speaker is the side that answers questions about an object.
func (q *request) speaker() side {
	if q.home() == far || q.sources() == [2]bool{far: true} {
		return far
	}
	return near
}

func (q *request) create() error {
	if err := q.at(near); err != nil {
		return err
	}
	return q.twin()
}

// twin makes the far twin of what the call has just made here.
func (q *request) twin() error {
	if err := q.quietly(far); err != nil {
		undo := &request{Relay: q.Relay, on: q.made, method: "Close"}
		return errors.Join(err, undo.at(near))
	}
	q.link(q.made, q.standIns())
	return nil
}

// standIns returns the twins of the objects among the arguments.
func (q *request) standIns() (all []*twins) {
	objects := q.objects()
	defer q.lock()()
	for _, object := range objects {
		if t := q.named[object.Handle()]; t != nil && t.standIn == object {
			all = append(all, t)
		}
	}
	return all
}

func (r *Relay) link(user *twins, used []*twins) {
	defer r.lock()()
	for _, t := range used {
		user.uses, t.users = append(user.uses, t), append(t.users, user)
	}
}

func (q *request) listen() error {
	if q.arguments[len(q.arguments)-1] == dapl.PSPProvider {
		q.giveUp("the provider makes the passive endpoint, which so has no stand-in")
	}
	var reserved []*twins
	for _, t := range q.standIns() {
		if _, is := t.standIn.(*dapl.EP); is {
			reserved = append(reserved, t)
		}
	}
	err := q.settling(far, reserved...)
	if err == nil {
		q.link(q.made, q.standIns())
	}
	return err
}

func (q *request) connect() error {
	if q.home() == far || q.method == "DupConnect" && q.IsFar(q.objects()[0].Handle()) {
		// The case may only want to see it refused.
		if err := q.at(far); err != nil {
			return err
		}
		q.giveUp(bothParts)
	}
	return q.settling(near, q.on)
}

const (
	bothParts  = "one of its endpoints both connects and accepts"
	waitsEarly = "a thread waits for events before it is known which end will have them"
)

// settling makes a call that, if it succeeds, decides where the endpoints live. Their events may come before it
// returns, so they move first.
func (q *request) settling(s side, endpoints ...*twins) (err error) {
	moved, obstacle := q.move(s, endpoints)
	if obstacle != "" {
		q.giveUp(obstacle)
	}
	if err = q.at(s); err != nil {
		defer q.lock()()
		for _, t := range moved {
			t.home = undecided
		}
	}
	return err
}

// move gives endpoints a home, and their shared receive queues with them.
func (r *Relay) move(s side, endpoints []*twins) (moved []*twins, obstacle string) {
	defer r.lock()()
	for _, endpoint := range endpoints {
		if endpoint.home == 1-s {
			return nil, bothParts
		}
		if endpoint.home == undecided {
			endpoint.home, moved = s, append(moved, endpoint)
		}
		for _, used := range endpoint.uses {
			switch _, shared := used.standIn.(*dapl.SRQ); {
			case used.hasSleepers(1 - s):
				return nil, waitsEarly
			case used.gives[1-s]:
				return nil, "it fills an end's dispatcher before that end has connected or accepted"
			case shared && used.home == 1-s:
				return nil, "both ends take their receives from one shared queue"
			case shared && used.home == undecided:
				used.home, moved = s, append(moved, used)
			}
		}
	}
	return moved, ""
}

// free begins with the twin that has the most to refuse: the one at home, or else the far one, which service
// points may be using.
func (q *request) free() error {
	first := far
	if q.home() == near {
		first = near
	}
	for _, s := range []side{first, 1 - first} {
		if q.on.handles[s] == 0 {
			continue
		}
		if err := q.at(s); err != nil {
			return err
		}
	}
	return nil
}

// modify changes an unused twin too, or that would keep the old dispatchers and zone from being freed.
func (q *request) modify() error {
	err := q.atHome()
	if err != nil {
		return err
	}
	if home := q.home(); home != undecided {
		_ = q.quietly(1 - home)
	}
	q.link(q.on, q.standIns())
	if param, is := q.arguments[len(q.arguments)-1].(dapl.EPParam); is {
		q.link(q.on, q.twinsOf(param.RecvEVD, param.RequestEVD, param.ConnectEVD))
	}
	return nil
}

func (r *Relay) twinsOf(handles ...dapl.Handle) (all []*twins) {
	defer r.lock()()
	for _, handle := range handles {
		if t := r.named[handle]; t != nil {
			all = append(all, t)
		}
	}
	return all
}
