package cases

import _ "github.com/daplharness/dtestx/internal/cases/cr" // Registers its cases.
