version: "2"

run:
  timeout: 45m

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/signalbox-dev/signalbox]

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - lll
    - makezero
    - misspell
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign

  exclusions:
    rules:
      # A table of cases reads best with one on each line, and a struct tag cannot be broken.
      - {linters: [lll], path: _test\.go}
      - {linters: [lll], source: 'doc:"'}

  settings:
    lll:
      line-length: 120

    nolintlint:
      require-explanation: true
      require-specific: true

    depguard:
      rules:
        # Each part may import only the parts that it allows. Tests may build on any.
        values:
          list-mode: lax
          files: ["**/internal/files/**", "**/internal/text/**", "**/internal/resource/**", "!$test"]
          allow:
            - github.com/signalbox-dev/signalbox/internal/files
            - github.com/signalbox-dev/signalbox/internal/text
            - github.com/signalbox-dev/signalbox/internal/resource
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/, desc: values import only values}
        platform:
          list-mode: lax
          files: ["**/internal/platform/**", "!**/*test/**", "!$test"]
          allow:
            - github.com/signalbox-dev/signalbox/internal/files
            - github.com/signalbox-dev/signalbox/internal/text
            - github.com/signalbox-dev/signalbox/internal/resource
            - github.com/signalbox-dev/signalbox/internal/platform
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/, desc: platform imports only values}
        predict:
          list-mode: lax
          files: ["**/internal/predict/**", "!$test"]
          allow:
            - github.com/signalbox-dev/signalbox/internal/files
            - github.com/signalbox-dev/signalbox/internal/text
            - github.com/signalbox-dev/signalbox/internal/predict
            - github.com/signalbox-dev/signalbox/internal/platform/oci
            - github.com/signalbox-dev/signalbox/internal/platform/recent
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/, desc: predict knows nothing of GitHub or the database}
        products:
          list-mode: lax
          files: ["**/internal/access/**", "**/internal/release/**", "**/internal/tracks/**", "!$test"]
          allow:
            - github.com/signalbox-dev/signalbox/internal/files
            - github.com/signalbox-dev/signalbox/internal/text
            - github.com/signalbox-dev/signalbox/internal/resource
            - github.com/signalbox-dev/signalbox/internal/platform
            - github.com/signalbox-dev/signalbox/internal/access
            - github.com/signalbox-dev/signalbox/internal/release
            - github.com/signalbox-dev/signalbox/internal/tracks
            - github.com/signalbox-dev/signalbox/internal/server/schedule
            - github.com/signalbox-dev/signalbox/internal/server/dispatch
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/, desc: a product stands on access and platform}
        shipped:
          list-mode: lax
          files: ["$all", "!**/cmd/**", "!**/internal/dev/**", "!**/internal/sim/githubtest/strict/**", "!**/*test/**", "!$test"]
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/internal/cli, desc: only cmd imports cli and nothing ships dev}
            - {pkg: github.com/signalbox-dev/signalbox/internal/dev, desc: only cmd imports cli and nothing ships dev}

        # Each large library has one home, so that all other tests link in seconds.
        admission-libraries:
          list-mode: lax
          files: ["$all", "!**/internal/predict/admission/**", "!**/internal/predict/cluster/**"]
          deny:
            - {pkg: github.com/kyverno/kyverno, desc: use predict/admission}
            - {pkg: k8s.io/kubernetes, desc: use predict/admission}
            - {pkg: github.com/open-policy-agent, desc: use predict/admission}
        render-libraries:
          list-mode: lax
          files: ["$all", "!**/internal/predict/render/**"]
          deny:
            - {pkg: helm.sh/helm, desc: use predict/render}
            - {pkg: sigs.k8s.io/kustomize, desc: use predict/render}
        slow-to-link:
          list-mode: lax
          files: ["$all", "!**/cmd/**", "!**/internal/predict/render/**", "!$test"]
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/internal/predict/cluster, desc: take it from cli.Engines}
            - {pkg: github.com/signalbox-dev/signalbox/internal/predict/render/helm, desc: take it from cli.Engines}
            - {pkg: github.com/signalbox-dev/signalbox/internal/predict/render/kustomize, desc: take it from cli.Engines}
        sdks:
          list-mode: lax
          files: ["$all", "!**/internal/platform/**", "!**/internal/dev/**", "!**/internal/sim/**", "!**/handlers/**", "!$test"]
          deny:
            - {pkg: github.com/google/go-github, desc: use its home in platform}
            - {pkg: github.com/bradleyfalzon/ghinstallation, desc: use its home in platform}
            - {pkg: github.com/slack-go/slack, desc: use its home in platform}
            - {pkg: github.com/riverqueue/river, desc: use its home in platform}
            - {pkg: github.com/jackc/pgx, desc: use its home in platform}
            - {pkg: modernc.org/sqlite, desc: use its home in platform}
