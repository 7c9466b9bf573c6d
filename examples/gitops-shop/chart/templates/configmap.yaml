apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Values.appName }}
  labels: {{- include "service.labels" . | nindent 4 }}
data:
  CLUSTER: {{ .Values.cluster | quote }}
  ENVIRONMENT: {{ .Values.envName | quote }}
  {{- range $name, $value := .Values.settings }}
  {{ $name }}: {{ $value | quote }}
  {{- end }}
