package cases

import _ "github.com/daplharness/dtestx/internal/cases/cno" // registers its cases
