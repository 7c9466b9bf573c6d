# signalbox apply -f examples/tracks/resources.yaml
apiVersion: signalbox.dev/v1alpha1
kind: TrackSet
metadata:
  name: app
spec:
  repository: ghcr.io/acme/app
  github:
    repository: acme/app
    dispatchSenders: ["github-actions[bot]"]
---
apiVersion: signalbox.dev/v1alpha1
kind: Schedule
metadata:
  name: nightly-build
spec:
  cron: "30 2 * * MON-FRI"
  timeZone: Europe/Berlin
  dispatch:
    repository: acme/app
    eventType: nightly-build
    payload:
      suite: full
