package cases

import _ "github.com/daplharness/dtestx/internal/cases/rsp" // Registers its cases.
