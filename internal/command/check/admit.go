package check

import (
	"encoding/json"
	"fmt"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/suite"
)

// probeRanks is the size of a probe between a client and its server.
const probeRanks = 2

// Admit turns an untrusted peer's request into an order for a probe or a built-in case. The
// settings and faults are the case's own, whatever the peer asked.
func Admit(asked worker.Request) (launch.Order, error) {
	order := launch.Order{Audit: true, Request: worker.Request{
		Job: asked.Job, Params: json.RawMessage("{}"), Rank: asked.Rank, Size: probeRanks, LogLevel: logrus.InfoLevel,
	}}
	switch asked.Job {
	case probeJob.Name():
	case caseJob.Name():
		var params caseParams
		if err := json.Unmarshal(asked.Params, &params); err != nil {
			return order, err
		}
		c, found := suite.Find(params.Case)
		if !found || c.Unlisted && c.Name != connectMeeting && c.Name != resolveMeeting {
			return order, fmt.Errorf("there is no built-in case %.100q", params.Case)
		}
		conditions, err := Conditions{}.with(c)
		if err != nil {
			return order, err
		}
		order.Request.Params, order.Request.Size = asked.Params, c.Ranks
		order.Settings, order.Keep, order.CallFaults = c.Env, conditions.keep, conditions.CallFaults
	default:
		return order, fmt.Errorf("a peer can select only built-in cases, not the job %.32q", asked.Job)
	}
	if asked.Size != order.Request.Size || asked.Rank < 0 || asked.Rank >= asked.Size {
		return order, fmt.Errorf("there is no rank %d of %d in that job", asked.Rank, asked.Size)
	}
	return order, nil
}
