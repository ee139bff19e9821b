package cases

import _ "github.com/daplharness/dtestx/internal/cases/immed" // Registers its cases.
