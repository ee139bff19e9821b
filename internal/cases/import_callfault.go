package cases

import _ "github.com/daplharness/dtestx/internal/cases/callfault" // registers its cases
