package cases

import _ "github.com/daplharness/dtestx/internal/cases/wirefault" // registers its cases
