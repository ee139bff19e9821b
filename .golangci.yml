version: "2"
run:
  build-tags: [cluster, kernel, mutants]
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - revive
    - unconvert
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: error-return
        - name: indent-error-flow
        - name: superfluous-else
        - name: unreachable-code
    depguard:
      rules:
        bindings-stand-alone:
          files: ["**/dapl/*.go", "**/ucm/*.go", "**/harness/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/daplharness/dtestx/internal/base/loadhook
          deny:
            - pkg: github.com/daplharness/dtestx/internal
              desc: the bottom layer imports nothing from above
        cases-know-no-processes:
          files: ["**/internal/cases/**", "**/internal/suite/fixture/**", "**/atomics/*.go", "**/ud/*.go", "!$test"]
          deny:
            - pkg: github.com/daplharness/dtestx/internal/proc/launch
              desc: a case knows nothing of processes
            - pkg: github.com/daplharness/dtestx/internal/command/check
              desc: a case knows nothing of the runner
            - pkg: github.com/daplharness/dtestx/internal/result/report
              desc: a case knows nothing of output
            - pkg: github.com/urfave/cli
              desc: a case knows nothing of flags
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
