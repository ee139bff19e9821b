package cases

import _ "github.com/daplharness/dtestx/internal/cases/send" // Registers its cases.
