package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// Job is a function that workers can run, with parameters P and a result R that travel as JSON.
type Job[P, R any] struct{ name string }

type untypedJob func(ctx context.Context, rank *Rank, params json.RawMessage) (json.RawMessage, error)

var jobs = map[string]untypedJob{}

// Define registers a job; call it for a package-level variable. The job's context is the group's.
// Its result reaches the launcher even beside an error. An error fails the group, and keeps the
// status that internal/base/exit gives it.
func Define[P, R any](name string, run func(ctx context.Context, rank *Rank, params P) (R, error)) Job[P, R] {
	if jobs[name] != nil {
		panic("worker: two jobs are named " + name)
	}
	jobs[name] = func(ctx context.Context, rank *Rank, encoded json.RawMessage) (json.RawMessage, error) {
		return OverJSON(func(ctx context.Context, params P) (R, error) { return run(ctx, rank, params) })(ctx, encoded)
	}
	return Job[P, R]{name: name}
}

// OverJSON lets a function take its parameters, and give its result, as JSON.
func OverJSON[P, R any](
	run func(context.Context, P) (R, error)) func(context.Context, json.RawMessage) (json.RawMessage, error) {
	return func(ctx context.Context, encoded json.RawMessage) (json.RawMessage, error) {
		var params P
		if err := json.Unmarshal(encoded, &params); err != nil {
			return nil, fmt.Errorf("garbled parameters: %w", err)
		}
		result, runErr := run(ctx, params)
		encoded, err := json.Marshal(result)
		if err != nil {
			return nil, errors.Join(runErr, err)
		}
		return encoded, runErr
	}
}

// Name is the name by which a Request selects the job.
func (j Job[P, R]) Name() string { return j.name }
