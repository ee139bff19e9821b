package cases

import _ "github.com/daplharness/dtestx/internal/cases/srq" // registers its cases
