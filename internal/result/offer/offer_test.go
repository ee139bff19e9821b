package offer

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
)

func on(device harness.Device, terms Terms) Provider {
	p := Provider{Terms: terms, Device: func() harness.Device { return device }}
	p.IA.Extension = dapl.ExtensionIB
	return p
}

func TestOnlyTheDeviceOrTheTermsExcuseAFeature(t *testing.T) {
	has, lacks := map[Feature]bool{FetchAndAdd: true}, map[Feature]bool{FetchAndAdd: false}
	for _, test := range []struct {
		terms             map[Feature]bool
		device, announced bool
		want              string
	}{
		{has, true, true, ""},
		{has, true, false, "lost"},
		{has, false, false, "excused"},
		{has, false, true, "excused boasts"},
		{lacks, true, false, "excused"},
		{lacks, true, true, "excused boasts"},
		{nil, true, true, ""},
		{nil, true, false, "excused"},
	} {
		p := on(harness.Device{Atomics: test.device}, Terms{Has: test.terms})
		if test.announced {
			p.Provider.Specific = dapl.NamedAttrs{{Name: string(FetchAndAdd), Value: "TRUE"}}
		}
		assert.Equal(t, test.want == "lost", p.Lost(FetchAndAdd), "%+v", test)
		assert.Equal(t, test.want == "excused boasts", p.Boasts(FetchAndAdd), "%+v", test)
		assert.Equal(t, test.want == "" || test.want == "lost", p.Excuse(FetchAndAdd) == "", "%+v", test)
	}
}

func TestTheDeviceAndASettingLowerWhatIsOwed(t *testing.T) {
	owed := func(atLeast int) int {
		least, most := on(harness.Device{MaxQPWR: 512}, Terms{AtLeast: map[Limit]int{"max_dto_per_ep": atLeast}}).
			Range("max_dto_per_ep")
		assert.Equal(t, 512, most)
		return least
	}
	assert.Equal(t, []int{512, 512, 100}, []int{owed(AsTheDevice), owed(1000), owed(100)})
	t.Setenv("DAPL_WR_MAX", "0x40")
	assert.Equal(t, 64, owed(AsTheDevice))
}
