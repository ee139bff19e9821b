package cases

import _ "github.com/daplharness/dtestx/internal/cases/peerfault" // registers its cases
