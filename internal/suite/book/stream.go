package book

import (
	"slices"

	"github.com/daplharness/dtestx/dapl"
)

// stream is one queue of posts, which complete in order.
type stream struct {
	// handle is that of the endpoint, or of the shared receive queue.
	handle dapl.Handle
	into   *dispatcher
	// pool is the shared queue from which an endpoint's receives come.
	pool  *stream
	posts []*post

	datagram, unordered bool
	// failed is true after an error, from which a connected endpoint does not recover.
	failed    bool
	abandoned bool
}

// post is a transfer, a bind or a software event that has yet to be taken.
type post struct {
	operation dapl.Operation
	cookie    uint64
	// length is that of the local segments, and remoteLength that of the peer's.
	length, remoteLength uint64
	window               dapl.Handle
	suppressed           bool
	// optional is true if it may have been lost for a good reason.
	optional bool
	// began and ended are times of the book's clock. ended is zero during the call.
	began, ended uint64
}

// precedes is false for posts that two threads made at the same time.
func (p *post) precedes(other *post) bool { return p.ended != 0 && p.ended < other.began }

// add books a post, and returns the end of its call.
func (b *Book) add(s *stream, p *post, withdraw func()) func(succeeded bool) {
	b.clock++
	p.began = b.clock
	s.posts = append(s.posts, p)
	return func(succeeded bool) {
		defer b.lock()()
		b.clock++
		p.ended = b.clock
		if !succeeded {
			s.posts = remove(s.posts, p)
			withdraw()
		}
	}
}

func remove[V comparable](list []V, item V) []V {
	switch i := slices.Index(list, item); i {
	case -1:
		return list
	case 0:
		return list[1:]
	default:
		return slices.Delete(list, i, i+1)
	}
}

func (s *stream) abandon() {
	s.into.use(-1)
	s.abandoned = true
	for _, p := range s.posts {
		p.optional = true
	}
}

func (s *stream) spent() bool { return s.abandoned && len(s.posts) == 0 && s.pool == nil }

// find returns the oldest post with that cookie that may have such a completion, or else any with that cookie.
func (s *stream) find(cookie uint64, succeeded bool) (found *post) {
	for _, p := range s.posts {
		if p.cookie == cookie && (!p.suppressed || !succeeded) {
			return p
		}
		if p.cookie == cookie && found == nil {
			found = p
		}
	}
	return found
}

// owes reports whether p is sure to have an event, once the stream has been flushed.
func (s *stream) owes(p *post) bool { return !p.optional && (!p.suppressed || s.failed) }

// complete takes p off its stream, with the suppressed posts before it, and checks the order.
func (b *Book) complete(d *dispatcher, s *stream, p *post, kind string, succeeded bool) {
	ordered, at := !s.unordered && !d.contended, slices.Index(s.posts, p)
	earlier := slices.DeleteFunc(s.posts[:at], func(other *post) bool {
		if !other.precedes(p) {
			return false
		}
		if ordered && s.owes(other) {
			other.optional = true
			d.adapter.gap(Breach{kind + ": out of order, or after a lost one", hex(other.cookie), hex(p.cookie)})
		}
		return other.suppressed && (ordered || succeeded)
	})
	copy(s.posts[at+1-len(earlier):], earlier)
	later := s.posts[at+1:]
	s.posts = s.posts[at+1-len(earlier):]

	if p.suppressed && !succeeded {
		// It may have succeeded unseen, and the event be that of a later post with the same cookie.
		for _, other := range later {
			other.optional = other.optional || other.cookie == p.cookie
		}
	}
	if ordered && !s.datagram {
		if succeeded && s.failed {
			b.report(Breach{kind + ": success after a failure", "an error status", "cookie " + hex(p.cookie)})
		}
		s.failed = s.failed || !succeeded
	}
}
