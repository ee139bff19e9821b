package cases

import _ "github.com/daplharness/dtestx/internal/cases/dtestx" // Registers its cases.
