package rendezvous

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/daplharness/dtestx/internal/base/frame"
	"github.com/daplharness/dtestx/internal/base/meet"
)

const (
	// A job's ports follow from its key. They lie below the ephemeral range, and there are several in
	// case another job or program has the first.
	firstPort  = 20000
	portRange  = 10000
	portsTried = 4
	// greetingLimit is how long either end waits for the other's first message, and maxGreeting its size.
	greetingLimit = 10 * time.Second
	maxGreeting   = 64 << 10
	// greetedAtOnce bounds the connections that have yet to say who they are.
	greetedAtOnce = 256
)

// Arrival is what a rank says of itself to rank 0.
type Arrival struct {
	// Key is a hash of the job's name, which may be a secret of the launcher's.
	Key  string `json:"key"`
	Rank int    `json:"rank"`
	Size int    `json:"size"`
	Host string `json:"host"`
	// Problem says why the rank cannot take part.
	Problem string `json:"problem,omitempty"`

	// Conn is the connection to it.
	Conn net.Conn `json:"-"`
}

type welcome struct {
	Key string `json:"key"`
}

func (p *Place) key() string {
	sum := sha256.Sum256(fmt.Append(nil, p.Job, " ", p.Size))
	return hex.EncodeToString(sum[:])
}

func (p *Place) addresses(host string) []string {
	if p.Port != 0 {
		return []string{net.JoinHostPort(host, strconv.Itoa(p.Port))}
	}
	sum := sha256.Sum256([]byte(p.key()))
	var addresses []string
	for i := range uint64(portsTried) {
		port := firstPort + (binary.BigEndian.Uint64(sum[:])+i)%portRange
		addresses = append(addresses, net.JoinHostPort(host, fmt.Sprint(port)))
	}
	return addresses
}

// Gather is rank 0's part. It calls arrived for each other rank as that comes, and returns when all
// have, or with an error that names those that had not when ctx ended.
func (p *Place) Gather(ctx context.Context, arrived func(Arrival)) error {
	listener, err := p.listen()
	if err != nil {
		return err
	}
	present, missing := make([]bool, p.Size), p.Size-1
	var twice error
	err = meet.Host[Arrival]{AtOnce: greetedAtOnce, Greet: p.admit, Take: func(next Arrival) (bool, error) {
		if present[next.Rank] {
			twice = fmt.Errorf("two processes say that they are rank %d; give each job its own --job", next.Rank)
			return true, next.Conn.Close()
		}
		present[next.Rank], missing = true, missing-1
		arrived(next)
		return missing == 0, nil
	}}.Receive(ctx, listener)
	if err != nil {
		return fmt.Errorf("%s never arrived at %s: %w", absentRanks(present), listener.Addr(), err)
	}
	return twice
}

func (p *Place) listen() (listener net.Listener, err error) {
	host := ""
	if p.Root == Loopback {
		host = Loopback
	}
	for _, address := range p.addresses(host) {
		if listener, err = net.Listen("tcp", address); err == nil {
			return listener, nil
		}
	}
	return nil, fmt.Errorf("rank 0 cannot wait for the others (--port chooses another port): %w", err)
}

// admit welcomes a rank of this job, and nothing else.
func (p *Place) admit(ctx context.Context, conn net.Conn) (arrival Arrival, err error) {
	err = meet.Within(ctx, conn, greetingLimit, func() error {
		arrival, err = frame.Read[Arrival](io.LimitReader(conn, maxGreeting))
		if err != nil || arrival.Key != p.key() || arrival.Rank <= 0 || arrival.Rank >= p.Size {
			return errors.New("it is no rank of this job")
		}
		return frame.Write(conn, welcome{arrival.Key})
	})
	arrival.Conn = conn
	return arrival, err
}

// Call is the part of the other ranks. It tries until rank 0 of this job answers, or ctx ends.
func (p *Place) Call(ctx context.Context, host, problem string) (net.Conn, error) {
	arrival := Arrival{Key: p.key(), Rank: p.Rank, Size: p.Size, Host: host, Problem: problem}
	caller := meet.Caller{Addresses: p.addresses(p.Root), Greet: func(conn net.Conn) error {
		return meet.Within(ctx, conn, greetingLimit, func() error {
			if err := frame.Write(conn, arrival); err != nil {
				return err
			}
			if answer, _ := frame.Read[welcome](io.LimitReader(conn, maxGreeting)); answer.Key != arrival.Key {
				return errors.New("what listens there is not rank 0 of this job")
			}
			return nil
		})
	}}
	conn, err := caller.Call(ctx)
	if err != nil {
		return nil, fmt.Errorf("rank %d found no rank 0 at %s (%w): %w",
			p.Rank, caller.Addresses[0], err, cmp.Or(context.Cause(ctx), err))
	}
	return conn, nil
}

func absentRanks(present []bool) string {
	var absent []int
	for rank := 1; rank < len(present); rank++ {
		if !present[rank] {
			absent = append(absent, rank)
		}
	}
	return NameRanks(absent)
}

// NameRanks spells rising ranks like "rank 3" or "ranks 3, 7-9".
func NameRanks(ranks []int) string {
	var runs []string
	for first, last := 0, 0; first < len(ranks); first = last + 1 {
		for last = first; last+1 < len(ranks) && ranks[last+1] == ranks[last]+1; {
			last++
		}
		if runs = append(runs, strconv.Itoa(ranks[first])); last > first {
			runs[len(runs)-1] += "-" + strconv.Itoa(ranks[last])
		}
	}
	if len(ranks) == 1 {
		return "rank " + runs[0]
	}
	return "ranks " + strings.Join(runs, ", ")
}
