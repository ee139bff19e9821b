package cases

import _ "github.com/daplharness/dtestx/internal/cases/ext" // registers its cases
