package cases

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/internal/suite"
)

func TestEveryCaseIsWellDeclared(t *testing.T) {
	for _, c := range suite.All() {
		assert.NoError(t, c.Validate())
		_, found := suite.Find(c.Name)
		assert.True(t, found, "%s was generated for another area", c.Name)
	}
}
