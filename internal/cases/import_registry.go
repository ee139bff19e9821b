package cases

import _ "github.com/daplharness/dtestx/internal/cases/registry" // registers its cases
