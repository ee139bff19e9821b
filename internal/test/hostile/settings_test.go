//go:build hostile

package hostile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/setting"
)

// bounds are a variable's values at and past the ends of its range.
func bounds(v setting.Variable) []string {
	if !v.Numeric() {
		return []string{"", strings.Repeat("x", 300)}
	}
	return strings.Fields(fmt.Sprint(v.Range.Least-1, v.Range.Least, v.Range.Most, v.Range.Most+1))
}

func settingTrials() (trials []trial) {
	for _, v := range setting.Table {
		readers := slices.DeleteFunc(slices.Clone(kinds), func(kind harness.Kind) bool { return !v.Affects(kind) })
		if len(readers) == 0 {
			readers = kinds
		}
		for i, value := range bounds(v) {
			for j, c := range commands {
				kind := readers[(i+j)%len(readers)]
				trials = append(trials, trial{
					name:      fmt.Sprintf("setting,%s=%.12s,%s,%s", v.Name, value, c.name, kind),
					arguments: c.on(kind), env: []string{v.Name + "=" + value},
					endings: map[int]string{exit.Passed: "", exit.CannotRun: v.Name},
				})
			}
		}
	}
	return trials
}
