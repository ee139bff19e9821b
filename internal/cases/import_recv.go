package cases

import _ "github.com/daplharness/dtestx/internal/cases/recv" // Registers its cases.
