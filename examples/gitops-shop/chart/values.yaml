# The deployer injects appName, cluster, envName and namespace.labels.
namespace:
  labels:
    pod-security.kubernetes.io/enforce: baseline

# The release pipeline writes this block to each environment's release.yaml.
release:
  image:
    repository: ""
    tag: ""

team: ""
replicas: 2
port: 8080
settings: {}

resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 256Mi

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

ingress:
  className: public
  host: ""

autoscaling:
  maxReplicas: 10
