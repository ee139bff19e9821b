package rendezvous

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	"github.com/daplharness/dtestx/internal/base/frame"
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
	// redialPause is the pause between tries to reach a rank 0 that is not up yet.
	redialPause = 100 * time.Millisecond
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
		addresses = append(addresses, net.JoinHostPort(host, fmt.Sprint(firstPort+(binary.BigEndian.Uint64(sum[:])+i)%portRange)))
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
	defer func() { _ = listener.Close() }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	arrivals := make(chan Arrival)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go p.admit(ctx, conn, arrivals)
		}
	}()
	present := make([]bool, p.Size)
	for count := 1; count < p.Size; count++ {
		select {
		case next := <-arrivals:
			if present[next.Rank] {
				_ = next.Conn.Close()
				return fmt.Errorf("two processes say that they are rank %d; give each job its own --job", next.Rank)
			}
			present[next.Rank] = true
			arrived(next)
		case <-ctx.Done():
			return fmt.Errorf("%s never arrived at %s: %w", absentRanks(present), listener.Addr(), context.Cause(ctx))
		}
	}
	return nil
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

// admit passes on a rank of this job, and drops anything else.
func (p *Place) admit(ctx context.Context, conn net.Conn, arrivals chan<- Arrival) {
	_ = conn.SetDeadline(time.Now().Add(greetingLimit))
	arrival, err := frame.Read[Arrival](io.LimitReader(conn, maxGreeting))
	if err == nil && arrival.Key == p.key() && arrival.Rank > 0 && arrival.Rank < p.Size && frame.Write(conn, welcome{arrival.Key}) == nil {
		_ = conn.SetDeadline(time.Time{})
		arrival.Conn = conn
		select {
		case arrivals <- arrival:
			return
		case <-ctx.Done():
		}
	}
	_ = conn.Close()
}

// Call is the part of the other ranks. It tries until rank 0 of this job answers, or ctx ends.
func (p *Place) Call(ctx context.Context, host, problem string) (net.Conn, error) {
	addresses := p.addresses(p.Root)
	var first error
	for {
		for i, address := range addresses {
			conn, err := p.knock(ctx, address, Arrival{Key: p.key(), Rank: p.Rank, Size: p.Size, Host: host, Problem: problem})
			if err == nil {
				return conn, nil
			}
			if i == 0 && (first == nil || ctx.Err() == nil) {
				first = err
			}
		}
		select {
		case <-time.After(redialPause):
		case <-ctx.Done():
			return nil, fmt.Errorf("rank %d found no rank 0 at %s (%w): %w", p.Rank, addresses[0], first, context.Cause(ctx))
		}
	}
}

func (p *Place) knock(ctx context.Context, address string, arrival Arrival) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: greetingLimit}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(greetingLimit))
	if err = frame.Write(conn, arrival); err == nil {
		answer, unread := frame.Read[welcome](io.LimitReader(conn, maxGreeting))
		if unread == nil && answer.Key == arrival.Key {
			return conn, conn.SetDeadline(time.Time{})
		}
		err = errors.New("what listens there is not rank 0 of this job")
	}
	return nil, errors.Join(err, conn.Close())
}

// absentRanks is like "rank 3" or "ranks 3, 7-9".
func absentRanks(present []bool) string {
	text, count := "", 0
	for rank := 1; rank < len(present); rank++ {
		if present[rank] {
			continue
		}
		first := rank
		for rank+1 < len(present) && !present[rank+1] {
			rank++
		}
		count += rank - first + 1
		text += ", " + strconv.Itoa(first)
		if rank > first {
			text += "-" + strconv.Itoa(rank)
		}
	}
	if count == 1 {
		return "rank" + text[1:]
	}
	return "ranks" + text[1:]
}
