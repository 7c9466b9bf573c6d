apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: ingress-hosts
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - apiGroups: [networking.k8s.io]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [ingresses]
  validations:
    - expression: object.spec.rules.all(rule, rule.host.endsWith('.example.com'))
      message: Hosts must be under example.com.
