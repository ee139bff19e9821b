package cases

import _ "github.com/daplharness/dtestx/internal/cases/write" // Registers its cases.
