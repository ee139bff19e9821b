package cases

import _ "github.com/daplharness/dtestx/internal/cases/ia" // registers its cases
