package known

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result"
)

// rerunning checks the rates of ep/free, whose nth run, from 0, has the failures that run gives.
func rerunning(t *testing.T, set *Set, provider harness.Provider, run func(n int) []result.Failure) result.Case {
	c := judged(set, provider, "ep/free", run(0)...)
	require.NoError(t, set.CheckRates(provider, &c, func(n int) (result.Case, error) {
		return judged(set, provider, "ep/free", run(n)...), nil
	}))
	return c
}

func every(period int, signatures ...string) func(int) []result.Failure {
	return func(n int) []result.Failure {
		if n%period != 0 {
			return nil
		}
		return []result.Failure{signed(signatures[n%len(signatures)])}
	}
}

func TestARaceFailsOnlyWhenItHasGrown(t *testing.T) {
	set := loaded(t, sample2)
	const three, four = "free: state: got 3", "free: state: got 4"

	c := rerunning(t, set, ucm, every(1, three, four))
	assert.Equal(t, result.Fail, c.Verdict)
	assert.Contains(t, c.Reason, "free-race fired in 5 of 5 runs, far above its rate of 0.02")
	assert.Empty(t, c.Failures[0].Finding)
	assert.Equal(t, result.Fail, rerunning(t, set, ucm, every(4, three)).Verdict)

	c = rerunning(t, set, ucm, every(50, three))
	assert.Equal(t, result.Known, c.Verdict)
	assert.Equal(t, 13, c.Reruns)
	assert.Zero(t, rerunning(t, set, ucm, func(int) []result.Failure { return nil }).Reruns)

	c = rerunning(t, set, ucm, every(1, three, three, "send: length: got 1"))
	assert.Equal(t, result.Fail, c.Verdict)
	assert.Equal(t, "send: length: got 1 (in rerun 2, after the race free-race fired)", c.Reason)

	for _, more := range []string{"rate = 0.99", ""} {
		site := saved(t, "version = 2\n[[finding]]\nid = 'free-race'\ncase = 'ep/free'\nsignature = '"+three+"'\n"+more)
		c = rerunning(t, loaded(t, sample2, site), ucm, every(1, three))
		assert.Equal(t, result.Known, c.Verdict, "a site file can allow more")
		assert.Zero(t, c.Reruns)
	}

	c = judged(set, ucm, "ep/free", signed(three))
	assert.Equal(t, io.EOF, set.CheckRates(ucm, &c, func(int) (result.Case, error) { return c, io.EOF }))
}

func TestARaceWithNoRateFailsOnlyIfItAlwaysFires(t *testing.T) {
	set := loaded(t, saved(t, definition+"case = 'ep/free'\nsignature = 'a: b'\nintermittent = true"))
	c := rerunning(t, set, ucm, every(1, "a: b"))
	assert.Equal(t, result.Fail, c.Verdict)
	assert.Contains(t, c.Reason, `fired in 20 of 20 runs, so it is no race: if that is expected, take "intermittent" off`)
	c = rerunning(t, set, ucm, func(n int) []result.Failure { return every(19, "a: b")(min(n/19, 1)) })
	assert.Equal(t, result.Known, c.Verdict)
	assert.Equal(t, 19, c.Reruns)
}

// alarm is the exact chance that one check fails a race whose true rate is actual.
func alarm(race Race, actual float64) (chance float64) {
	undecided := map[int]float64{1: actual}
	for runs := 1; len(undecided) > 0; runs++ {
		next := map[int]float64{}
		for fired, p := range undecided {
			switch {
			case race.odds(fired, runs) >= convincing:
				chance += p
			case !race.settled(fired, runs):
				next[fired+1] += p * actual
				next[fired] += p * (1 - actual)
			}
		}
		undecided = next
	}
	return chance
}

func TestFalseAlarmsAreRarerThanOneInAMillion(t *testing.T) {
	assert.Less(t, alarm(Race{Rate: assumedRate, Assumed: true}, assumedRate), 1e-6)
	for _, rate := range []float64{1e-9, 1e-4, 0.01, 0.02, 0.1, 0.3, 0.5, 0.8, 0.999} {
		assert.Less(t, alarm(Race{Rate: rate}, rate), 1e-6, rate)
		if rate <= 0.8 {
			assert.InDelta(t, 1, alarm(Race{Rate: rate}, 1), 1e-9, "a race of %v that always fires is caught", rate)
		}
	}
}
