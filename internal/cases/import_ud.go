package cases

import _ "github.com/daplharness/dtestx/internal/cases/ud" // Registers its cases.
