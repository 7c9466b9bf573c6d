{{- if not (has .Values.database (list "sqlite" "postgres")) }}
{{- fail "database is neither sqlite nor postgres; the URL belongs in the Secret, as SIGNALBOX_DATABASE" }}
{{- end }}
{{- $sqlite := eq .Values.database "sqlite" }}
{{- if and $sqlite (gt (int .Values.replicas) 1) }}
{{- fail "SQLite serves one replica; set database to postgres for more" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "signalbox.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if $sqlite }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
    {{- end }}
  selector:
    matchLabels:
      {{- include "signalbox.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "signalbox.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        checksum/config: {{ toYaml .Values.config | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      # signalbox never calls the cluster that it runs in.
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      {{- range $key := list "serviceAccountName" "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- if not $sqlite }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "signalbox.selector" . | nindent 14 }}
      {{- end }}
      containers:
        - name: signalbox
          image: {{ include "signalbox.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve]
          envFrom:
            - secretRef:
                name: {{ .Values.existingSecret | quote }}
          env:
            - {name: SIGNALBOX_CONFIG, value: /etc/signalbox/signalbox.yaml}
            - {name: SIGNALBOX_LISTEN, value: ":8080"}
            - {name: SIGNALBOX_METRICS_LISTEN, value: ":9090"}
            - {name: SIGNALBOX_CACHE_DIR, value: /tmp/cache}
            {{- if $sqlite }}
            - {name: SIGNALBOX_DATA_DIR, value: {{ printf "/var/lib/signalbox/%s" (toString .Values.persistence.directory) | quote }}}
            {{- else }}
            # Named again so that a pod without it does not start.
            - name: SIGNALBOX_DATABASE
              valueFrom:
                secretKeyRef: {name: {{ .Values.existingSecret | quote }}, key: SIGNALBOX_DATABASE}
            {{- end }}
            {{- if .Values.registrySecret }}
            - {name: DOCKER_CONFIG, value: /etc/docker}
            {{- end }}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # The Service goes on sending requests for a moment after the pod is told to stop.
            preStop:
              sleep: {seconds: 5}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/signalbox, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if $sqlite }}
            - {name: data, mountPath: /var/lib/signalbox}
            {{- end }}
            {{- if .Values.registrySecret }}
            - {name: registries, mountPath: /etc/docker, readOnly: true}
            {{- end }}
            {{- with .Values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "signalbox.name" . }}
        - name: tmp
          emptyDir:
            sizeLimit: {{ .Values.cacheSize }}
        {{- if $sqlite }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "signalbox.name" .) }}
        {{- end }}
        {{- with .Values.registrySecret }}
        - name: registries
          secret:
            secretName: {{ . | quote }}
            items: [{key: .dockerconfigjson, path: config.json}]
        {{- end }}
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
