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

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    depguard:
      rules:
        # Imports go down the layers: wiring, entry, features, engines, adapters, values.
        # Tests may build on any layer.
        wiring:
          list-mode: lax
          files:
            - $all
            - "!**/cmd/**"
            - "!**/internal/cli/**"
            - "!$test"
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/internal/cli, desc: only cmd imports the wiring}
        features:
          list-mode: lax
          files:
            - "**/checks/**"
            - "**/internal/bundle/**"
            - "**/internal/apply/**"
            - "**/internal/approval/**"
            - "**/internal/authz/**"
            - "**/internal/train/**"
            - "**/internal/ledger/**"
            - "**/internal/tracks/**"
            - "**/internal/schedule/**"
            - "**/internal/dispatch/**"
            - "**/internal/setup/**"
            - "**/internal/doctor/**"
            - "!$test"
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/handlers, desc: features do not import entry points}
            - {pkg: github.com/signalbox-dev/signalbox/internal/api$, desc: features do not import entry points}
            - {pkg: github.com/signalbox-dev/signalbox/internal/web, desc: features do not import entry points}
        engines:
          list-mode: lax
          files:
            - "**/internal/layout/**"
            - "**/internal/render/**"
            - "**/internal/admission/**"
            - "!$test"
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/handlers, desc: engines do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/api, desc: engines do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/web, desc: engines do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/checks, desc: engines do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/bundle, desc: engines do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/apply, desc: engines do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/approval, desc: engines do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/authz, desc: engines do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/train, desc: engines do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/ledger, desc: engines do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/tracks, desc: engines do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/schedule, desc: engines do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/dispatch, desc: engines do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/github, desc: engines know nothing of the server}
            - {pkg: github.com/signalbox-dev/signalbox/internal/store, desc: engines know nothing of the server}
            - {pkg: github.com/signalbox-dev/signalbox/internal/queue, desc: engines know nothing of the server}
        adapters:
          list-mode: lax
          files:
            - "**/internal/github/**"
            - "**/internal/oci/**"
            - "**/internal/slack/**"
            - "**/internal/store/**"
            - "**/internal/queue/**"
            - "**/internal/apiclient/**"
            - "!$test"
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/handlers, desc: adapters do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/api, desc: adapters do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/web, desc: adapters do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/checks, desc: adapters do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/bundle, desc: adapters do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/apply, desc: adapters do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/approval, desc: adapters do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/authz, desc: adapters do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/train, desc: adapters do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/ledger, desc: adapters do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/tracks, desc: adapters do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/schedule, desc: adapters do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/dispatch, desc: adapters do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/layout, desc: adapters do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/render, desc: adapters do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/admission, desc: adapters do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/worker, desc: adapters do not import upwards}
        values:
          list-mode: lax
          files:
            - "**/config/**"
            - "**/internal/resource/**"
            - "**/internal/manifest/**"
            - "**/internal/tree/**"
            - "**/internal/inert/**"
            - "**/internal/cronline/**"
            - "!$test"
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/handlers, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/api, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/web, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/checks, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/bundle, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/apply, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/approval, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/authz, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/train, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/ledger, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/tracks, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/schedule, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/dispatch, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/layout, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/render/, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/worker, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/admission/, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/github, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/oci, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/slack, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/store, desc: values do not import upwards}
            - {pkg: github.com/signalbox-dev/signalbox/internal/queue, desc: values do not import upwards}

        # Sideways, checks import bundle; the other features import apply and authz; tracks import
        # dispatch and schedule; and layout imports the contracts of render and admission.
        checks-and-bundle:
          list-mode: lax
          files: ["**/checks/**", "**/internal/bundle/**", "!$test"]
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/internal/apply, desc: not on the list of sideways imports}
            - {pkg: github.com/signalbox-dev/signalbox/internal/approval, desc: not on the list of sideways imports}
            - {pkg: github.com/signalbox-dev/signalbox/internal/authz, desc: not on the list of sideways imports}
            - {pkg: github.com/signalbox-dev/signalbox/internal/train, desc: not on the list of sideways imports}
            - {pkg: github.com/signalbox-dev/signalbox/internal/ledger, desc: not on the list of sideways imports}
            - {pkg: github.com/signalbox-dev/signalbox/internal/tracks, desc: not on the list of sideways imports}
            - {pkg: github.com/signalbox-dev/signalbox/internal/schedule, desc: not on the list of sideways imports}
            - {pkg: github.com/signalbox-dev/signalbox/internal/dispatch, desc: not on the list of sideways imports}
        features-on-apply:
          list-mode: lax
          files: ["**/internal/bundle/**", "**/internal/apply/**", "**/internal/approval/**", "**/internal/authz/**", "**/internal/train/**", "**/internal/ledger/**", "**/internal/tracks/**", "**/internal/schedule/**", "**/internal/dispatch/**", "!$test"]
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/checks, desc: not on the list of sideways imports}
        not-bundle:
          list-mode: lax
          files: ["**/internal/apply/**", "**/internal/approval/**", "**/internal/authz/**", "**/internal/train/**", "**/internal/ledger/**", "**/internal/tracks/**", "**/internal/schedule/**", "**/internal/dispatch/**", "!$test"]
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/internal/bundle, desc: not on the list of sideways imports}
        not-approval:
          list-mode: lax
          files: ["**/internal/apply/**", "**/internal/authz/**", "**/internal/train/**", "**/internal/ledger/**", "**/internal/tracks/**", "**/internal/schedule/**", "**/internal/dispatch/**", "!$test"]
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/internal/approval, desc: not on the list of sideways imports}
        not-train:
          list-mode: lax
          files: ["**/internal/apply/**", "**/internal/approval/**", "**/internal/authz/**", "**/internal/ledger/**", "**/internal/tracks/**", "**/internal/schedule/**", "**/internal/dispatch/**", "!$test"]
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/internal/train, desc: not on the list of sideways imports}
        not-ledger:
          list-mode: lax
          files: ["**/internal/apply/**", "**/internal/approval/**", "**/internal/authz/**", "**/internal/train/**", "**/internal/tracks/**", "**/internal/schedule/**", "**/internal/dispatch/**", "!$test"]
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/internal/ledger, desc: not on the list of sideways imports}
        not-tracks:
          list-mode: lax
          files: ["**/internal/apply/**", "**/internal/approval/**", "**/internal/authz/**", "**/internal/train/**", "**/internal/ledger/**", "**/internal/schedule/**", "**/internal/dispatch/**", "!$test"]
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/internal/tracks, desc: not on the list of sideways imports}
        timers:
          list-mode: lax
          files: ["**/internal/apply/**", "**/internal/approval/**", "**/internal/authz/**", "**/internal/train/**", "**/internal/ledger/**", "!$test"]
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/internal/dispatch, desc: not on the list of sideways imports}
            - {pkg: github.com/signalbox-dev/signalbox/internal/schedule, desc: not on the list of sideways imports}
        below-layout:
          list-mode: lax
          files: ["**/internal/render/**", "**/internal/admission/**", "!$test"]
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/internal/layout, desc: not on the list of sideways imports}
        admission:
          list-mode: lax
          files: ["**/internal/admission/**", "!$test"]
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/internal/render, desc: not on the list of sideways imports}

        # Each large library has one home, so that all other tests link in seconds.
        admission-libraries:
          list-mode: lax
          files:
            - $all
            - "!**/internal/admission/**"
          deny:
            - {pkg: github.com/kyverno/kyverno, desc: use internal/admission}
            - {pkg: k8s.io/kubernetes, desc: use internal/admission}
        render-libraries:
          list-mode: lax
          files:
            - $all
            - "!**/internal/render/**"
          deny:
            - {pkg: helm.sh/helm, desc: use internal/render}
            - {pkg: sigs.k8s.io/kustomize, desc: use internal/render}
        slow-to-link:
          list-mode: lax
          files:
            - $all
            - "!**/cmd/**"
            - "!**/internal/admission/**"
            - "!**/internal/render/**"
            - "!$test"
          deny:
            - {pkg: github.com/signalbox-dev/signalbox/internal/admission/cluster, desc: take it from cli.Engines}
            - {pkg: github.com/signalbox-dev/signalbox/internal/render/helm, desc: take it from cli.Engines}
            - {pkg: github.com/signalbox-dev/signalbox/internal/render/kustomize, desc: take it from cli.Engines}
        github-sdk:
          list-mode: lax
          files:
            - $all
            - "!**/internal/github/**"
            - "!**/handlers/**"
            - "!$test"
          deny:
            - {pkg: github.com/google/go-github, desc: use internal/github}
            - {pkg: github.com/bradleyfalzon/ghinstallation, desc: use internal/github}
        slack-sdk:
          list-mode: lax
          files:
            - $all
            - "!**/internal/slack/**"
            - "!$test"
          deny:
            - {pkg: github.com/slack-go/slack, desc: use internal/slack}
        database-drivers:
          list-mode: lax
          files:
            - $all
            - "!**/internal/store/**"
            - "!**/internal/queue/**"
            - "!**/internal/testenv/**"
            - "!$test"
          deny:
            - {pkg: github.com/riverqueue/river, desc: use internal/queue}
            - {pkg: github.com/jackc/pgx, desc: use internal/store}
            - {pkg: modernc.org/sqlite, desc: use internal/store}
