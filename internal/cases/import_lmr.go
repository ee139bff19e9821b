package cases

import _ "github.com/daplharness/dtestx/internal/cases/lmr" // registers its cases
