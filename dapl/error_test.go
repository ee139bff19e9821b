package dapl_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/dapl"
)

func TestErrorsMatchByTypeAndSubtype(t *testing.T) {
	for _, class := range []dapl.Return{0, dapl.ClassError} {
		code := class | dapl.Return(dapl.ErrInvalidState) | dapl.Return(dapl.SubInvalidStatePZInUse)
		err := fmt.Errorf("wrapped: %w", &dapl.Error{Function: "dat_pz_free", Code: code})
		assert.ErrorIs(t, err, dapl.ErrInvalidState)
		assert.ErrorIs(t, err, dapl.SubInvalidStatePZInUse)
		assert.NotErrorIs(t, err, dapl.ErrInvalidHandle)
		assert.NotErrorIs(t, err, dapl.SubInvalidStateEVDInUse)
		assert.NotErrorIs(t, err, dapl.ErrClosed)
		assert.Equal(t, code, dapl.Code(err))
		assert.EqualError(t, err, "wrapped: dat_pz_free: DAT_INVALID_STATE (DAT_INVALID_STATE_PZ_IN_USE)")
	}
	assert.Zero(t, dapl.Code(dapl.ErrClosed))
}

func TestUnknownCodesShowTheirValue(t *testing.T) {
	assert.Equal(t, "unknown (0xeee0000) (unknown (0xeeee))", dapl.Return(0x0eeeeeee).String())
	assert.Equal(t, "unknown (0x7)", dapl.EventNumber(7).String())
}

func TestStrerrorIsLibdatsAnswer(t *testing.T) {
	major, minor, err := dapl.Strerror(dapl.Return(dapl.ErrInvalidHandle) | dapl.Return(dapl.SubInvalidHandleEP))
	require.NoError(t, err)
	assert.Equal(t, "DAT_INVALID_HANDLE DAT_INVALID_HANDLE_EP", major+" "+minor)
	_, _, err = dapl.Strerror(0x0eee0000)
	assert.ErrorIs(t, err, dapl.ErrInvalidParameter)
}
