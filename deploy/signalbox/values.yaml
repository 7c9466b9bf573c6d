image:
  # `make dist IMAGE=REPOSITORY` pushes the image.
  repository: signalbox
  # By default the chart's appVersion. A digest outranks the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret that you make. Each of its keys becomes a variable:
#   SIGNALBOX_ADMIN_TOKEN, SIGNALBOX_GITHUB_PRIVATE_KEY, SIGNALBOX_GITHUB_WEBHOOK_SECRET,
#   SIGNALBOX_GITHUB_CLIENT_SECRET for signing in and SIGNALBOX_DATABASE for PostgreSQL.
existingSecret: signalbox

# A Secret of type kubernetes.io/dockerconfigjson, with the logins for tracks and OCI charts.
registrySecret: ""

# The configuration file; see docs/configuration.md. It goes into a ConfigMap, so keep secrets out.
# Quote versions: Helm reads 1.30 as 1.3.
config: {}
#  publicURL: https://signalbox.example.com
#  github:
#    appID: 123456
#  policyValidation:
#    kubeVersion: "1.34"

# sqlite keeps its data on a volume and runs one replica. postgres runs any number.
database: sqlite
replicas: 1

persistence:
  size: 10Gi
  storageClass: ""
  existingClaim: ""
  # Where on the volume the data is. To restore a backup, fill another directory and name it here.
  directory: data

# Holds what can be fetched again.
cacheSize: 4Gi

service:
  type: ClusterIP
  port: 80

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  # GitHub's deliveries can be 25 MB, which is above some controllers' default limit.
  annotations: {}

# Needs the Prometheus Operator. Metrics are on the pods' port 9090 either way. They need no token
# there, and neither the Service nor the Ingress leads to it.
podMonitor:
  enabled: false
  labels: {}

# Each worker process may take 1 GiB before it is stopped.
resources:
  requests:
    cpu: 500m
    memory: 1Gi
  limits:
    memory: 4Gi

# Set runAsUser, runAsGroup and fsGroup to null where the platform assigns them.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault

# Longer than config.shutdownGrace plus the 5 s for which a stopping pod still takes requests.
terminationGracePeriodSeconds: 30

serviceAccountName: ""
podAnnotations: {}
podLabels: {}
env: []
volumes: []
volumeMounts: []
nodeSelector: {}
tolerations: []
affinity: {}
