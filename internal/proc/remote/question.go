package remote

import (
	"context"
	"encoding/json"

	"github.com/daplharness/dtestx/internal/proc/worker"
)

var questions = map[string]func(context.Context, json.RawMessage) (json.RawMessage, error){}

// Question registers something that an agent can find out about its host, and returns the function
// that asks a host for it. Call it for a package-level variable.
func Question[P, R any](name string,
	answer func(context.Context, P) (R, error)) func(context.Context, *Host, P) (R, error) {
	questions[name] = worker.OverJSON(answer)
	return func(ctx context.Context, h *Host, params P) (found R, err error) {
		encoded, err := json.Marshal(params)
		if err != nil {
			return found, err
		}
		answered, err := h.call(ctx, request{Op: opAsk, Question: name, Params: encoded})
		if err == nil {
			err = json.Unmarshal(answered.Answer, &found)
		}
		return found, err
	}
}
