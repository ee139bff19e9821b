package link

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVerifyFindsAnyWrongByte(t *testing.T) {
	const pattern Pattern = 7
	good, spoiled := make([]byte, patternBlock+13), make([]byte, patternBlock+13)
	pattern.Fill(good)
	pattern.Spoil(spoiled)
	require.NoError(t, pattern.Verify(good))
	assert.Error(t, (pattern + 1).Verify(good))
	assert.Error(t, pattern.Verify(good[8:]))
	for i := range good {
		good[i], spoiled[i] = spoiled[i], good[i]
		require.ErrorContains(t, pattern.Verify(good), fmt.Sprintf("byte %d of", i))
		good[i] = spoiled[i]
	}
}
