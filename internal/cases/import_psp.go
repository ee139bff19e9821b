package cases

import _ "github.com/daplharness/dtestx/internal/cases/psp" // Registers its cases.
