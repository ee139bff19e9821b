package cases

import _ "github.com/daplharness/dtestx/internal/cases/disconnect" // Registers its cases.
