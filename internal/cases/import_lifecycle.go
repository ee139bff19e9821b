package cases

import _ "github.com/daplharness/dtestx/internal/cases/lifecycle" // registers its cases
