package scenario

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFaultExcusesOnlyWhatItCanCause(t *testing.T) {
	for spec, want := range map[string]hazards{
		"drop:rtu:1":       {},
		"delay:dreq:1":     {},
		"drop:dreq:1":      {mayLoseDisconnect: true},
		"drop:req:2":       {mayLoseRequest: true},
		"drop:cm:10%":      {mayLoseRequest: true, mayLoseReject: true, mayLoseDisconnect: true},
		"duplicate:data:1": {mayLose: true},
		"error:data:1":     {mayBreak: true, mayLose: true},
	} {
		assert.Equal(t, want, hazardsOf(Scenario{Faults: []string{spec}}), spec)
	}
	assert.Zero(t, hazardsOf(Scenario{}))
}
