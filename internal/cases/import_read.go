package cases

import _ "github.com/daplharness/dtestx/internal/cases/read" // Registers its cases.
