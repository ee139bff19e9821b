package cases

import _ "github.com/daplharness/dtestx/internal/cases/connect" // Registers its cases.
