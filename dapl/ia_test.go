package dapl_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/dapl"
)

func TestOpenAndQuery(t *testing.T) {
	onEachProvider(t, func(t *testing.T, name string) {
		assert.Contains(t, ok(dapl.Providers())(t), dapl.ProviderInfo{Name: name, Version: dapl.Version{Major: 2}})
		queried := ok(dapl.OpenQuery(name))(t)
		ia, pz := open(t, name)
		attributes := ok(ia.Query())(t)
		assert.Equal(t, "soft0", attributes.IA.AdapterName)
		assert.Equal(t, name, attributes.Provider.Name)
		assert.Equal(t, dapl.ExtensionIB, attributes.IA.Extension)
		assert.Equal(t, ia.AsyncEVD().Handle(), attributes.AsyncEVD)
		assert.True(t, attributes.Provider.Specific.True(dapl.AttrImmedData))
		assert.Equal(t, attributes.Provider, queried.Provider)
		assert.Equal(t, ia.Handle(), ok(pz.Query())(t).IA)
	})
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	_, err := dapl.Open("no-such-provider")
	assert.ErrorIs(t, err, dapl.ErrProviderNotFound)
	_, err = dapl.Open("soft-ucm\x00other")
	assert.ErrorContains(t, err, "NUL")
}

// The adapter's handle is a small integer, which the runtime takes for a bad pointer if it is typed as one.
func TestHandlesSurviveStackGrowth(t *testing.T) {
	ia, pz := open(t, "soft-scm")
	var descend func(depth int)
	descend = func(depth int) {
		param := ok(pz.Query())(t)
		if depth > 0 {
			descend(depth - 1)
		} else {
			runtime.GC()
		}
		require.Equal(t, ia.Handle(), param.IA)
	}
	descend(3000)
}
