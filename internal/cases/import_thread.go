package cases

import _ "github.com/daplharness/dtestx/internal/cases/thread" // registers its cases
