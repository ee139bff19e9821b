package cases

import _ "github.com/daplharness/dtestx/internal/cases/ep" // Registers its cases.
