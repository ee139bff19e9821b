//go:build hostile

package hostile

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/base/exit"
)

var endingSignals = []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}

// dice draws the moments, each within the time that its command takes undisturbed.
type dice struct {
	*rand.Rand
	takes map[string]time.Duration
}

func (d dice) moment(c command) time.Duration {
	return time.Duration(d.Float64() * float64(d.takes[c.name]))
}

func pick[V any](d dice, values []V) V { return values[d.IntN(len(values))] }

func (d dice) signalTrial(n int) trial {
	c, kind := commands[n%len(commands)], pick(d, kinds)
	moment, signal, all := d.moment(c), pick(d, endingSignals), d.IntN(2) == 0
	tr := trial{arguments: c.on(kind, c.impatient), endings: map[int]string{exit.Passed: ""}}
	var what string
	switch share := d.IntN(40); {
	case share < 13: // It may be at its very end.
		what, tr.arguments, tr.disturb = unix.SignalName(signal), c.on(kind), interrupt(moment, signal, all)
		tr.endings[exit.OfSignal(signal)] = ""
	case share < 26:
		what, tr.arguments = "endless-"+unix.SignalName(signal), c.forEver(kind)
		tr.disturb, tr.endings = interrupt(moment, signal, all), map[int]string{exit.OfSignal(signal): ""}
	case share < 32:
		if d.IntN(2) == 0 {
			signal = syscall.SIGKILL
		}
		what, tr.arguments = "worker-"+unix.SignalName(signal), c.forEver(kind)
		tr.disturb = killWorker(moment, signal)
		tr.endings = map[int]string{exit.CannotRun: "killed by " + unix.SignalName(signal) + " from outside"}
	case share < 39:
		what, tr.disturb = "suspend", suspend(moment, pastDeadlines, all)
	default:
		what, tr.through, tr.disturb = "starve", oneCore(), starve(moment)
	}
	tr.name = fmt.Sprintf("signal,%s,%s,%s,all=%t,%d", what, c.name, kind, all, n)
	return tr
}

// longTrials outlast the usual deadlines, and ucm's first resends.
func (d dice) longTrials() (trials []trial) {
	for _, c := range commands {
		for _, all := range []bool{false, true} {
			trials = append(trials, trial{
				name: fmt.Sprintf("signal,suspend-40s,%s,all=%t", c.name, all), arguments: c.on(kinds[0]),
				disturb: suspend(d.moment(c)/2, 40*time.Second, all), endings: map[int]string{exit.Passed: ""},
			})
		}
	}
	return trials
}

// plantedTrials have a provider that is at fault, under each kind of condition that leaves a verdict possible.
func (d dice) plantedTrials(planter string) (trials []trial) {
	for _, bug := range [][2]string{{"crash", "SIGABRT"}, {"hang", `\bhang\b`}} {
		for _, c := range commands {
			add := func(condition string, apply func(*trial)) {
				tr := trial{
					name: fmt.Sprintf("planted,%s,%s,%s", bug[0], c.name, condition), arguments: c.on(pick(d, kinds), c.impatient),
					env: []string{"LD_PRELOAD=" + planter, "PLANTED_BUG=" + bug[0]}, endings: map[int]string{exit.Failed: bug[1]},
				}
				apply(&tr)
				trials = append(trials, tr)
			}
			s := pick(d, sweeps)
			add(s.name, func(tr *trial) { s.apply(tr, s.enough()) })
			add("setting", func(tr *trial) { tr.env = append(tr.env, "DAPL_ACK_RETRY=7", "DAPL_UCM_CQ_SIZE=8192") })
			add("suspend-command", func(tr *trial) { tr.disturb = suspend(d.moment(c), pastDeadlines, false) })
			add("suspend-all", func(tr *trial) { tr.disturb = suspend(d.moment(c), pastDeadlines, true) })
			add("starve", func(tr *trial) { tr.through, tr.disturb = oneCore(), starve(d.moment(c)) })
		}
	}
	return trials
}
