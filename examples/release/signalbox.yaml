# Releases acme/gitops-shop whenever every open change is green, and rolls an unhealthy release back.
apiVersion: signalbox.dev/v1alpha1
kind: Project
metadata:
  name: shop
spec:
  repository: acme/gitops-shop
  mode: release-gated
  requiredChecks: [ci]
  publish: {}
  # To release nothing over the weekend:
  # freezeWindows:
  #   - {reason: the weekend, cron: "0 16 * * FRI", duration: 64h}
---
apiVersion: signalbox.dev/v1alpha1
kind: ServiceAccount
metadata:
  name: releaser
---
apiVersion: signalbox.dev/v1alpha1
kind: Role
metadata:
  name: release-shop
spec:
  rules:
    - {verbs: [create], kinds: [ReleaseRun, Rollback], names: [shop]}
---
apiVersion: signalbox.dev/v1alpha1
kind: RoleBinding
metadata:
  name: release-shop
spec:
  roleRef: {name: release-shop}
  subjects:
    - {kind: ServiceAccount, name: releaser}
---
apiVersion: signalbox.dev/v1alpha1
kind: ReleasePolicy
metadata:
  name: shop
spec:
  projectRef: {name: shop}
  serviceAccountName: releaser
  enabled: true
---
apiVersion: signalbox.dev/v1alpha1
kind: RollbackPolicy
metadata:
  name: shop
spec:
  targetName: shop
  serviceAccountName: releaser
  enabled: true
