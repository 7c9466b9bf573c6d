apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: pinned-images
spec:
  rules:
    - name: no-latest
      match:
        any:
          - resources:
              kinds: [Deployment]
      validate:
        failureAction: Enforce
        message: Pin the image to a version.
        pattern:
          spec:
            template:
              spec:
                containers:
                  - image: "!*:latest"
