version: "2"
run:
  build-tags: [cluster, hostile, kernel, mutants, reference]
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - lll
    - misspell
    - revive
    - unconvert
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    lll:
      line-length: 120
    misspell:
      ignore-rules: [transfered] # As in DAT's transfered_length.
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
        # Imports point down the list in docs/architecture.md.
        public:
          files: ["**/dapl/*.go", "**/ucm/*.go", "**/link/*.go", "**/atomics/*.go", "**/ud/*.go", "**/harness/*.go",
            "!**/internal/**", "!$test"]
          list-mode: lax
          allow: [github.com/daplharness/dtestx/internal/base]
          deny:
            - pkg: github.com/daplharness/dtestx/internal
        cli:
          files: ["**/internal/cli/**", "!$test"]
          deny:
            - pkg: github.com/daplharness/dtestx/internal/test
        command:
          files: ["**/internal/command/**", "!$test"]
          deny:
            - pkg: github.com/daplharness/dtestx/internal/cli
            - pkg: github.com/daplharness/dtestx/internal/test
            - pkg: github.com/urfave/cli
        cases:
          files: ["**/internal/cases/**", "!$test"]
          deny:
            - pkg: github.com/daplharness/dtestx/internal/cli
            - pkg: github.com/daplharness/dtestx/internal/command
            - pkg: github.com/daplharness/dtestx/internal/judge
            - pkg: github.com/daplharness/dtestx/internal/session
            - pkg: github.com/daplharness/dtestx/internal/proc
            - pkg: github.com/daplharness/dtestx/internal/result/known
            - pkg: github.com/daplharness/dtestx/internal/result/report
            - pkg: github.com/daplharness/dtestx/internal/test
            - pkg: github.com/urfave/cli
        suite:
          files: ["**/internal/suite/**", "!$test"]
          deny:
            - pkg: github.com/daplharness/dtestx/internal/cli
            - pkg: github.com/daplharness/dtestx/internal/command
            - pkg: github.com/daplharness/dtestx/internal/cases
            - pkg: github.com/daplharness/dtestx/internal/judge
            - pkg: github.com/daplharness/dtestx/internal/session
            - pkg: github.com/daplharness/dtestx/internal/proc/launch
            - pkg: github.com/daplharness/dtestx/internal/proc/remote
            - pkg: github.com/daplharness/dtestx/internal/result/report
            - pkg: github.com/daplharness/dtestx/internal/test
            - pkg: github.com/urfave/cli
        judge:
          files: ["**/internal/judge/**", "!$test"]
          deny:
            - pkg: github.com/daplharness/dtestx/internal/cli
            - pkg: github.com/daplharness/dtestx/internal/command
            - pkg: github.com/daplharness/dtestx/internal/cases
            - pkg: github.com/daplharness/dtestx/internal/suite
            - pkg: github.com/daplharness/dtestx/internal/test
        session:
          files: ["**/internal/session/**", "!$test"]
          deny:
            - pkg: github.com/daplharness/dtestx/internal/cli
            - pkg: github.com/daplharness/dtestx/internal/command
            - pkg: github.com/daplharness/dtestx/internal/cases
            - pkg: github.com/daplharness/dtestx/internal/suite
            - pkg: github.com/daplharness/dtestx/internal/judge
            - pkg: github.com/daplharness/dtestx/internal/test
        proc:
          files: ["**/internal/proc/**", "!$test"]
          deny:
            - pkg: github.com/daplharness/dtestx/internal/cli
            - pkg: github.com/daplharness/dtestx/internal/command
            - pkg: github.com/daplharness/dtestx/internal/cases
            - pkg: github.com/daplharness/dtestx/internal/suite
            - pkg: github.com/daplharness/dtestx/internal/judge
            - pkg: github.com/daplharness/dtestx/internal/session
            - pkg: github.com/daplharness/dtestx/internal/test
        preload:
          files: ["**/internal/preload/**", "!$test"]
          deny:
            - pkg: github.com/daplharness/dtestx/internal/cli
            - pkg: github.com/daplharness/dtestx/internal/command
            - pkg: github.com/daplharness/dtestx/internal/cases
            - pkg: github.com/daplharness/dtestx/internal/suite
            - pkg: github.com/daplharness/dtestx/internal/judge
            - pkg: github.com/daplharness/dtestx/internal/session
            - pkg: github.com/daplharness/dtestx/internal/proc
            - pkg: github.com/daplharness/dtestx/internal/test
        host:
          files: ["**/internal/host/**", "!$test"]
          deny:
            - pkg: github.com/daplharness/dtestx/internal/cli
            - pkg: github.com/daplharness/dtestx/internal/command
            - pkg: github.com/daplharness/dtestx/internal/cases
            - pkg: github.com/daplharness/dtestx/internal/suite
            - pkg: github.com/daplharness/dtestx/internal/judge
            - pkg: github.com/daplharness/dtestx/internal/session
            - pkg: github.com/daplharness/dtestx/internal/proc
            - pkg: github.com/daplharness/dtestx/internal/preload
            - pkg: github.com/daplharness/dtestx/internal/test
        result:
          files: ["**/internal/result/**", "!$test"]
          deny:
            - pkg: github.com/daplharness/dtestx/internal/cli
            - pkg: github.com/daplharness/dtestx/internal/command
            - pkg: github.com/daplharness/dtestx/internal/cases
            - pkg: github.com/daplharness/dtestx/internal/suite
            - pkg: github.com/daplharness/dtestx/internal/judge
            - pkg: github.com/daplharness/dtestx/internal/session
            - pkg: github.com/daplharness/dtestx/internal/proc
            - pkg: github.com/daplharness/dtestx/internal/preload
            - pkg: github.com/daplharness/dtestx/internal/host
            - pkg: github.com/daplharness/dtestx/internal/test
        base:
          files: ["**/internal/base/**", "!$test"]
          deny:
            - pkg: github.com/daplharness/dtestx/internal/cli
            - pkg: github.com/daplharness/dtestx/internal/command
            - pkg: github.com/daplharness/dtestx/internal/cases
            - pkg: github.com/daplharness/dtestx/internal/suite
            - pkg: github.com/daplharness/dtestx/internal/judge
            - pkg: github.com/daplharness/dtestx/internal/session
            - pkg: github.com/daplharness/dtestx/internal/proc
            - pkg: github.com/daplharness/dtestx/internal/preload
            - pkg: github.com/daplharness/dtestx/internal/host
            - pkg: github.com/daplharness/dtestx/internal/result
            - pkg: github.com/daplharness/dtestx/internal/test
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
