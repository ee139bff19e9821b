package cases

import _ "github.com/daplharness/dtestx/internal/cases/atomic" // Registers its cases.
