package cases

import _ "github.com/daplharness/dtestx/internal/cases/pz" // registers its cases
