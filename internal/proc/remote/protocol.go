// Package remote starts workers on other hosts. One agent on each host, itself a dtestx, starts
// them on request, and every worker's control stream is multiplexed over the one connection to it.
// When that connection ends, the agent kills its workers and exits.
package remote

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/result"
)

// A peer that answers no ping within silenceLimit is lost.
const (
	pingInterval = 2 * time.Second
	silenceLimit = 20 * time.Second
)

func sessionConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.KeepAliveInterval, config.ConnectionWriteTimeout, config.LogOutput = pingInterval, silenceLimit, io.Discard
	return config
}

type operation string

// Each call has a stream of its own, with one request and one reply.
const (
	opHello   operation = "hello"
	opResolve operation = "resolve"
	opAsk     operation = "ask"
	opStart   operation = "start"  // After the reply, the stream is the worker's control stream.
	opOutput  operation = "output" // After the reply, the stream is the worker's output.
	opKill    operation = "kill"
	opFreeze  operation = "freeze"
	opThaw    operation = "thaw"
	opStacks  operation = "stacks"
	opStarved operation = "starved"
	opWait    operation = "wait"
	opVerdict operation = "verdict"
)

type request struct {
	Op operation `json:"op"`
	// Identity and Env go with opHello. Env holds assignments for the agent and its workers.
	Identity Identity `json:"identity,omitzero"`
	Env      []string `json:"env,omitempty"`
	// Provider and Libraries go with opResolve.
	Provider  string           `json:"provider,omitempty"`
	Libraries launch.Libraries `json:"libraries,omitzero"`
	// Question and Params go with opAsk.
	Question string          `json:"question,omitempty"`
	Params   json.RawMessage `json:"params,omitempty"`
	// Order goes with opStart. With Live, an opOutput follows.
	Order   launch.Order `json:"order,omitzero"`
	Live    bool         `json:"live,omitempty"`
	Process int          `json:"process,omitempty"`
	Verdict Verdict      `json:"verdict,omitzero"`
}

type reply struct {
	Error    string          `json:"error,omitempty"`
	Identity Identity        `json:"identity,omitzero"`
	Target   launch.Target   `json:"target,omitzero"`
	Answer   json.RawMessage `json:"answer,omitempty"`
	Process  int             `json:"process,omitempty"`
	Stacks   string          `json:"stacks,omitempty"`
	Starved  time.Duration   `json:"starved,omitempty"`
	Exit     launch.Exit     `json:"exit,omitzero"`
}

// Verdict is the end of a run, which the side that led it shares with the other.
type Verdict struct {
	// Run is nil if the run never began.
	Run *result.Run[result.Case] `json:"run,omitempty"`
	// Error says why the results are no verdict, if they are not.
	Error string `json:"error,omitempty"`
	// Status is the exit status, for a side that gets no results to judge.
	Status int `json:"status,omitempty"`
}

// Identity says who is at one end of a connection.
type Identity struct {
	// Version must be the same at both ends.
	Version string `json:"version"`
	// Machine is the same for two processes if, and only if, they can share a software fabric.
	Machine string `json:"machine"`
}

// Edition tells apart builds that have one version and different cases. The command sets it.
var Edition = func() string { return "" }

// Self is this process's identity.
func Self() Identity {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	network, _ := os.Readlink("/proc/self/ns/net")
	return Identity{
		Version: fmt.Sprintf("%s (commit %s, suite %s)", version.String(), version.Commit(), Edition()),
		Machine: fmt.Sprint(strings.TrimSpace(string(boot)), " ", network, " ", os.Getuid()),
	}
}

func (i Identity) mismatch(other Identity) error {
	if i.Version != other.Version {
		return fmt.Errorf("version mismatch: this side is dtestx %s, the other %.200s", i.Version, other.Version)
	}
	return nil
}
