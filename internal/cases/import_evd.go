package cases

import _ "github.com/daplharness/dtestx/internal/cases/evd" // registers its cases
