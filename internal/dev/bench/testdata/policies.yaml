# With the example's three, these make 31 policies of the three families that clusters run.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: unprivileged}
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [pods]
  variables:
  - {name: containers, expression: 'object.spec.containers + object.spec.?initContainers.orValue([])'}
  validations:
  - {expression: 'variables.containers.all(c, !c.?securityContext.?privileged.orValue(false))', message: Containers may not be privileged.}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: no-escalation}
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [pods]
  variables:
  - {name: containers, expression: 'object.spec.containers + object.spec.?initContainers.orValue([])'}
  validations:
  - {expression: 'variables.containers.all(c, !c.?securityContext.?allowPrivilegeEscalation.orValue(true))', message: Turn privilege escalation off.}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: drop-capabilities}
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [pods]
  variables:
  - {name: containers, expression: 'object.spec.containers + object.spec.?initContainers.orValue([])'}
  validations:
  - {expression: 'variables.containers.all(c, ''ALL'' in c.?securityContext.?capabilities.?drop.orValue([]))', message: Drop every capability.}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: few-capabilities}
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [pods]
  variables:
  - {name: containers, expression: 'object.spec.containers + object.spec.?initContainers.orValue([])'}
  validations:
  - {expression: 'variables.containers.all(c, c.?securityContext.?capabilities.?add.orValue([]).all(a, a == ''NET_BIND_SERVICE''))', message: Add no capability but NET_BIND_SERVICE.}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: read-only-root}
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [pods]
  variables:
  - {name: containers, expression: 'object.spec.containers + object.spec.?initContainers.orValue([])'}
  validations:
  - {expression: 'variables.containers.all(c, c.?securityContext.?readOnlyRootFilesystem.orValue(false))', message: Mount the root file system read-only.}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: no-host-ports}
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [pods]
  variables:
  - {name: containers, expression: 'object.spec.containers + object.spec.?initContainers.orValue([])'}
  validations:
  - {expression: 'variables.containers.all(c, c.?ports.orValue([]).all(p, p.?hostPort.orValue(0) == 0))', message: 'Use a Service, not a host port.'}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: high-ports}
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [pods]
  variables:
  - {name: containers, expression: 'object.spec.containers + object.spec.?initContainers.orValue([])'}
  validations:
  - {expression: 'variables.containers.all(c, c.?ports.orValue([]).all(p, p.containerPort > 1023))', message: Listen above port 1023.}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: default-proc}
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [pods]
  variables:
  - {name: containers, expression: 'object.spec.containers + object.spec.?initContainers.orValue([])'}
  validations:
  - {expression: 'variables.containers.all(c, c.?securityContext.?procMount.orValue(''Default'') == ''Default'')', message: Leave /proc masked.}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: no-root-user}
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [pods]
  variables:
  - {name: containers, expression: 'object.spec.containers + object.spec.?initContainers.orValue([])'}
  validations:
  - {expression: 'variables.containers.all(c, c.?securityContext.?runAsUser.orValue(1) != 0)', message: Do not run as user 0.}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: memory-ceiling}
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [pods]
  variables:
  - {name: containers, expression: 'object.spec.containers + object.spec.?initContainers.orValue([])'}
  validations:
  - {expression: 'variables.containers.all(c, quantity(c.resources.limits.memory).isLessThan(quantity(''8Gi'')))', message: Keep memory limits under 8Gi.}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: no-inline-passwords}
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [pods]
  variables:
  - {name: containers, expression: 'object.spec.containers + object.spec.?initContainers.orValue([])'}
  validations:
  - {expression: 'variables.containers.all(c, c.?env.orValue([]).all(e, !e.name.endsWith(''PASSWORD'') || !has(e.value)))', message: Take passwords from a Secret.}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: own-namespaces}
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [pods]
  validations:
  - {expression: '!object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) && !object.spec.?hostIPC.orValue(false)', message: Share no namespace with the node.}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: no-node-files}
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [pods]
  validations:
  - {expression: 'object.spec.?volumes.orValue([]).all(v, !has(v.hostPath))', message: Mount no directory of the node.}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: seccomp}
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [pods]
  validations:
  - {expression: 'object.spec.?securityContext.?seccompProfile.?type.orValue('''') in [''RuntimeDefault'', ''Localhost'']', message: Choose a seccomp profile.}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: no-sysctls}
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [pods]
  validations:
  - {expression: 'size(object.spec.?securityContext.?sysctls.orValue([])) == 0', message: Set no sysctl.}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: own-registry}
spec:
  rules:
  - name: own-registry
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Audit
      message: Pull from the company registry.
      pattern:
        spec:
          containers:
          - {image: registry.example.com/*}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: requests}
spec:
  rules:
  - name: requests
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Audit
      message: Request processor time and memory.
      pattern:
        spec:
          containers:
          - resources:
              requests: {cpu: '?*', memory: '?*'}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: readiness}
spec:
  rules:
  - name: readiness
    match:
      any:
      - resources:
          kinds: [Deployment]
    validate:
      failureAction: Audit
      message: Add a readiness probe.
      pattern:
        spec:
          template:
            spec:
              containers:
              - readinessProbe: {periodSeconds: '>0'}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: own-account}
spec:
  rules:
  - name: own-account
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Audit
      message: Use a service account of your own.
      pattern:
        spec: {serviceAccountName: '!default'}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: no-node-name}
spec:
  rules:
  - name: no-node-name
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Audit
      message: Leave placement to the scheduler.
      pattern:
        spec: {X(nodeName): 'null'}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: no-stdin}
spec:
  rules:
  - name: no-stdin
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Audit
      message: Containers are not interactive.
      foreach:
      - list: request.object.spec.containers
        deny:
          conditions:
            any:
            - {key: '{{ element.stdin || `false` }}', operator: Equals, value: true}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: team-label}
spec:
  rules:
  - name: team-label
    match:
      any:
      - resources:
          kinds: [Deployment]
    validate:
      failureAction: Audit
      message: Name the owning team.
      pattern:
        metadata:
          labels: {example.com/team: '?*'}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: cluster-ip}
spec:
  rules:
  - name: cluster-ip
    match:
      any:
      - resources:
          kinds: [Service]
    validate:
      failureAction: Audit
      message: Publish through an Ingress.
      pattern:
        spec: {type: ClusterIP}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: ingress-tls}
spec:
  rules:
  - name: ingress-tls
    match:
      any:
      - resources:
          kinds: [Ingress]
    validate:
      failureAction: Audit
      message: Serve over TLS.
      deny:
        conditions:
          any:
          - {key: '{{ length(request.object.spec.tls || `[]`) }}', operator: Equals, value: 0}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: few-retries}
spec:
  rules:
  - name: few-retries
    match:
      any:
      - resources:
          kinds: [Job]
    validate:
      failureAction: Audit
      message: Retry at most six times.
      pattern:
        spec: {backoffLimit: <=6}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: no-token}
spec:
  rules:
  - name: no-token
    match:
      any:
      - resources:
          kinds: [ServiceAccount]
    validate:
      failureAction: Audit
      message: Mount tokens only where they are needed.
      pattern: {automountServiceAccountToken: false}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: drainable}
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [policy]
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [poddisruptionbudgets]
  validations:
  - {expression: has(object.spec.maxUnavailable) && string(object.spec.maxUnavailable) != '0', message: Let nodes be drained.}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: drainable}
spec:
  policyName: drainable
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: small-settings}
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: ['']
      apiVersions: ['*']
      operations: [CREATE, UPDATE]
      resources: [configmaps]
  validations:
  - {expression: 'size(object.?data.orValue({})) <= 100', message: Keep to 100 settings.}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: small-settings}
spec:
  policyName: small-settings
  validationActions: [Deny]
