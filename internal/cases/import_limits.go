package cases

import _ "github.com/daplharness/dtestx/internal/cases/limits" // registers its cases
