apiVersion: signalbox.dev/v1alpha1
kind: Project
metadata: {name: shop}
spec:
  repository: acme/gitops-shop
  mode: release-gated
  requiredChecks: [ci]
  versionScheme: calver
  publish: {}
---
apiVersion: signalbox.dev/v1alpha1
kind: TrackSet
metadata: {name: shop}
spec:
  repository: $REGISTRY/acme/shop
  cron: "0 $HOUR * * *"
  timeZone: UTC
  github: {repository: acme/gitops-shop}
---
apiVersion: signalbox.dev/v1alpha1
kind: ServiceAccount
metadata: {name: releaser}
spec:
  description: Starts releases and rollbacks
---
apiVersion: signalbox.dev/v1alpha1
kind: Role
metadata: {name: releaser}
spec:
  rules:
    - {verbs: [create], kinds: [ReleaseRun, Rollback]}
---
apiVersion: signalbox.dev/v1alpha1
kind: RoleBinding
metadata: {name: releaser}
spec:
  roleRef: {name: releaser}
  subjects: [{kind: ServiceAccount, name: releaser}]
---
apiVersion: signalbox.dev/v1alpha1
kind: Role
metadata: {name: platform-team}
spec:
  rules:
    - {verbs: ["*"], kinds: ["*"]}
---
apiVersion: signalbox.dev/v1alpha1
kind: RoleBinding
metadata: {name: platform-team}
spec:
  roleRef: {name: platform-team}
  subjects: [{kind: User, name: maintainer}, {kind: User, name: reviewer}]
---
apiVersion: signalbox.dev/v1alpha1
kind: ReleasePolicy
metadata: {name: shop}
spec:
  projectRef: {name: shop}
  serviceAccountName: releaser
  enabled: true
---
apiVersion: signalbox.dev/v1alpha1
kind: RollbackPolicy
metadata: {name: shop}
spec:
  targetName: shop
  serviceAccountName: releaser
  enabled: true
