apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: redundancy
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [autoscaling]
        apiVersions: [v2]
        operations: [CREATE, UPDATE]
        resources: [horizontalpodautoscalers]
  validations:
    - expression: object.spec.minReplicas >= 2
      message: One replica goes down with its node; run at least two.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: redundancy
spec:
  policyName: redundancy
  validationActions: [Warn]
  matchResources:
    namespaceSelector:
      matchLabels:
        hangar.io/managed-secrets: "true"
