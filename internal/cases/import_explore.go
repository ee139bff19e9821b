package cases

import _ "github.com/daplharness/dtestx/internal/cases/explore" // Registers its cases.
