apiVersion: signalbox.dev/v1alpha1
kind: Project
metadata: {name: search}
spec:
  repository: acme/gitops-search
  mode: release-gated
  requiredChecks: [ci]
---
apiVersion: signalbox.dev/v1alpha1
kind: Project
metadata: {name: payments}
spec:
  repository: acme/gitops-payments
  mode: release-gated
  requiredChecks: [ci]
  freezeWindows:
    - {reason: the monthly close, cron: "0 0 1 * *", duration: 24h}
---
apiVersion: signalbox.dev/v1alpha1
kind: ReleasePolicy
metadata: {name: payments}
spec:
  projectRef: {name: payments}
  serviceAccountName: releaser
  enabled: true
---
apiVersion: signalbox.dev/v1alpha1
kind: ApprovalPolicy
metadata: {name: projects}
spec:
  kinds: [Project]
