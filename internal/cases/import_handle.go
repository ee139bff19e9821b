package cases

import _ "github.com/daplharness/dtestx/internal/cases/handle" // registers its cases
