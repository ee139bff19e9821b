package dapl

// #include "api.h"
import "C"

import "github.com/daplharness/dtestx/internal/base/callhook"

// observer is told of the calls that ask for events, and of the events. A call's event may be taken before the
// call returns, so the observer hears of it beforehand, and returns the function that learns how it ended.
type observer interface {
	Opened(ia *IA)
	Located(ia Handle, address Address)
	MadeEVD(ia Handle, evd *EVD)
	MadeSRQ(ia, srq Handle)
	MadeEP(ep *EP, param EPParam)
	Modified(ep Handle, fields EPField, param EPParam)
	Reset(ep Handle)
	Listening(point, evd Handle, qualifier uint64, reserved bool)
	Freeing(function string, object Handle) ending

	Connecting(ep Handle, timed bool, data []byte) ending
	Accepting(cr, ep Handle, data []byte) ending
	Rejecting(cr Handle, data []byte) ending
	HandingOff(cr Handle) ending
	Disconnecting(ep Handle)

	Posting(queue Handle, work Work, length uint64) ending
	Binding(ep, rmr Handle, cookie uint64, flags CompletionFlags) ending
	Signalling(evd Handle, value uintptr) ending

	Taking(evd Handle) func(event Event, taken bool)
	Altered(argument string)
	Requested(cr Handle, param CRParam, err error)
}

type ending = func(succeeded bool)

// watcher returns the observer, or nil. Only the suite's workers have one.
func watcher() observer {
	if o := callhook.Observer.Get(); o != nil {
		return (*o).(observer)
	}
	return nil
}

// tell passes on what a call has done, unless it failed.
func tell(err error, news func(observer)) {
	if o := watcher(); o != nil && err == nil {
		news(o)
	}
}

// announced makes a call, and tells the observer before and after it.
func announced(begin func(observer) ending, invoke func() C.DAT_RETURN) C.DAT_RETURN {
	o := watcher()
	if o == nil {
		return invoke()
	}
	end := begin(o)
	code := invoke()
	end(code == C.DAT_SUCCESS)
	return code
}

// posting tells the observer of a post. The result is nil without one.
func posting(queue Handle, work *Work, iov []Segment) poster {
	o := watcher()
	if o == nil {
		return nil
	}
	var length uint64
	for _, segment := range iov {
		length += uint64(segment.Length)
	}
	return o.Posting(queue, *work, length)
}

type poster ending

func (p poster) check(function string, code C.DAT_RETURN) error {
	if p != nil {
		p(code == C.DAT_SUCCESS)
	}
	return check(function, code)
}

// taking tells the observer of a wait or a dequeue. The result is nil without one.
func (evd *EVD) taking() taker {
	if o := watcher(); o != nil {
		return o.Taking(evd.Handle())
	}
	return nil
}

type taker func(event Event, taken bool)

func (t taker) took(event *Event, taken bool) {
	if t == nil {
		return
	}
	t(*event, taken)
	if cr := event.Request.CR; taken && cr != nil {
		// Asking for the remote address would make the provider look at the connection, which may be gone.
		param, err := cr.query(C.DAT_CR_FIELD_PRIVATE_DATA_SIZE | C.DAT_CR_FIELD_PRIVATE_DATA |
			C.DAT_CR_FIELD_LOCAL_EP_HANDLE)
		tell(nil, func(o observer) { o.Requested(cr.Handle(), param, err) })
	}
}

// postEach is PostBatch with the observer told of each post.
func (ep *EP) postEach(batch []Work) (int, error) {
	for i := range batch {
		work := &batch[i]
		iov := []Segment{work.Local}
		if err := ep.post(postFunction(work.Operation), work, int(min(work.Local.Length, 1)), iov); err != nil {
			return i, err
		}
	}
	return len(batch), nil
}

// pollEach is PollBatch with the observer told of each event.
func (evd *EVD) pollEach(completions []Completion) (int, error) {
	var event Event
	for i := range completions {
		if taken, err := evd.Poll(&event); !taken {
			return i, err
		}
		completions[i] = Completion{event.Number, event.Extension.Immediate, event.DTO}
	}
	return len(completions), nil
}
