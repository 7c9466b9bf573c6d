apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Values.appName }}
  labels: {{- include "service.labels" . | nindent 4 }}
automountServiceAccountToken: false
