package cases

import _ "github.com/daplharness/dtestx/internal/cases/rmr" // registers its cases
